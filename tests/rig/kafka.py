"""Apache Kafka in KRaft mode, on loopback: one broker, or a cluster with logins and ACLs."""

import base64
import fcntl
import json
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

import trustme
from confluent_kafka import ElectionType, KafkaException
from confluent_kafka.admin import AdminClient
from cryptography.hazmat.primitives import serialization as pem

from tests.rig.programs import JARS
from tests.rig.servers import Server, free_port, wait_for

PASSWORD = "s3cret-for-kafka"

_CLUSTER_ID = "c3RyZWFtZGVkdXAtdGVzdA"
# These start a JVM in about half the time.
QUICK_START = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
]
_JAVA = ["java", *QUICK_START, "-Xmx768m", "-cp", JARS["kafka"] / "*"]
_SMALL_AND_QUICK = {
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "log.cleaner.dedupe.buffer.size": 2**21,
    "message.max.bytes": 10 * 2**20,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 3,
}


class Broker(Server):
    """A broker that is also a controller. `settings` are written anew at each start."""

    def __init__(self, settings=None):
        super().__init__(lambda _: [*_JAVA, "kafka.Kafka", self.folder / "server.properties"])
        self.controller = f"127.0.0.1:{free_port()}"
        self.format_options = []
        self.settings = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.controller}",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{self.controller}",
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            **_SMALL_AND_QUICK,
            **(settings or {}),
        }

    def launch(self):
        settings = self.settings | {"log.dirs": self.folder / "data"}
        file = self.folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        if not settings["log.dirs"].exists():
            tool = [*_JAVA, "kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", file]
            done = subprocess.run([*tool, *self.format_options], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
        self._starts = self._count_starts() + 1
        return super().launch()

    def wait_until_up(self):
        wait_for(lambda: self.process.poll() is not None or self._count_starts() == self._starts)
        return super().wait_until_up()

    def limit_user(self, name, **quotas):
        """Set quotas with Kafka's own tool."""
        config = ",".join(f"{quota}={value}" for quota, value in quotas.items())
        tool = [*_JAVA, "kafka.admin.ConfigCommand", "--bootstrap-server", self.address]
        change = ["--alter", "--add-config", config, "--user", name]
        subprocess.run([*tool, *change], check=True, capture_output=True)

    def _count_starts(self):
        return self.log().count("Kafka Server started") if (self.folder / "log").exists() else 0


@contextmanager
def shared_broker(folder):
    """Gives the address of the same broker to all processes that name the same folder.

    The first to ask starts it, and stops it once the others have done with it.
    """
    # So that the open transaction of a killed worker is aborted soon after its time-out.
    sweep = {"transaction.abort.timed.out.transaction.cleanup.interval.ms": 300}
    address = folder / "broker-address"

    def retire():
        fcntl.flock(in_use, fcntl.LOCK_EX)
        address.unlink()

    with (
        (folder / "broker-starting").open("w") as starting,
        (folder / "broker-in-use").open("w") as in_use,
        ExitStack() as own,
    ):
        fcntl.flock(in_use, fcntl.LOCK_SH)
        fcntl.flock(starting, fcntl.LOCK_EX)
        if not address.exists():
            address.write_text(own.enter_context(Broker(sweep)).address)
            own.callback(retire)
        fcntl.flock(starting, fcntl.LOCK_UN)
        yield address.read_text()


class Cluster(ExitStack):
    """Three brokers, with Kafka's own time-outs except that of a request between brokers.

    At `address` anyone may do anything. `secure_address` takes TLS, a login by SCRAM as `dedup`
    or by a token, and ACLs.
    """

    def __enter__(self):
        self.brokers = [Broker() for _ in range(3)]
        secure = [f"127.0.0.1:{free_port()}" for _ in self.brokers]
        self.address = ",".join(broker.address for broker in self.brokers)
        self.secure_address = ",".join(secure)
        authority, self.ca_file = trustme.CA(), self.brokers[0].folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        for number, broker in enumerate(self.brokers):
            self.callback(shutil.rmtree, broker.folder)
            broker.settings |= self._replication(number) | _security(broker, authority)
            broker.settings["listeners"] += f",SECURE://{secure[number]}"
            broker.format_options = ["-S", f"SCRAM-SHA-512=[name=dedup,password={PASSWORD}]"]
        try:
            for broker in self.brokers:
                self.callback(broker.launch().kill)
            for broker in self.brokers:
                broker.wait_until_up()
        except BaseException:
            self.close()
            raise
        self.admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        return self

    def partitions(self):
        topics = self.admin.list_topics(timeout=30).topics
        return {(name, n): p for name, topic in topics.items() for n, p in topic.partitions.items()}

    def wait_until_in_sync(self):
        wait_for(lambda: all(len(p.isrs) == len(p.replicas) for p in self.partitions().values()))

    def elect_preferred_leaders(self):
        def attempt():
            try:
                self.admin.elect_leaders(ElectionType.PREFERRED).result(30)
            except KafkaException:
                return False
            return all(p.leader == p.replicas[0] for p in self.partitions().values())

        wait_for(attempt)

    def _replication(self, number):
        voters = (f"{n}@{broker.controller}" for n, broker in enumerate(self.brokers))
        return {
            "node.id": number,
            "controller.quorum.voters": ",".join(voters),
            "auto.create.topics.enable": "false",
            "min.insync.replicas": 2,
            # If a broker dies during a commit, the transaction may stay open for this long. At the
            # default of 30 s, that could not be told from a worker that sits out its own client's.
            "request.timeout.ms": 15_000,
            "offsets.topic.replication.factor": 3,
            "transaction.state.log.replication.factor": 3,
            "transaction.state.log.min.isr": 2,
        }


def _security(broker, authority):
    certificate, file = authority.issue_cert("127.0.0.1"), broker.folder / "broker.pem"
    key = pem.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    file.write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    modules = "org.apache.kafka.common.security"
    return {
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL"
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": file,
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.secure.scram-sha-512.sasl.jaas.config": (
            f"{modules}.scram.ScramLoginModule required;"
        ),
        "listener.name.secure.oauthbearer.sasl.jaas.config": (
            f"{modules}.oauthbearer.OAuthBearerLoginModule required"
            ' unsecuredLoginStringClaim_sub="broker";'
        ),
        "connections.max.reauth.ms": 3_600_000,  # so that a session ends with its token
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }


def token_for(user, seconds=3600):
    """An unsigned JSON Web Token, which Kafka's default validator takes."""
    now = int(time.time())
    parts = ({"alg": "none"}, {"sub": user, "iat": now - 1, "exp": now + seconds})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    return b".".join([*encoded, b""]).decode()

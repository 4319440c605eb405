"""The settings in docs/deployment.md, on real servers that emulate each service's limits."""

import json
import re
import signal
import time
import tomllib
from contextlib import ExitStack, closing
from dataclasses import replace

import hiredis
import pytest

from streamdedup import Detector, ServiceError, Settings
from streamdedup.store.redis import connection, layout, shards
from streamdedup.worker.client_patches import quota
from streamdedup.worker.kafka_config import KafkaConfig
from tests.reports import all_states, page
from tests.rig.kafka import PASSWORD, Broker, token_for
from tests.rig.proxy import Proxy
from tests.rig.servers import ClusterNode, free_port, wait_for
from tests.rig.workers import Rig
from tests.test_story_topic import last_states, store_of
from tests.texts import ROOT, made_up, mixed_feed, write_feed

pytestmark = pytest.mark.usefixtures("quick_segmenter")

PAGE = (ROOT / "docs/deployment.md").read_text()
EVENT_HUBS, CONFLUENT_KEY, CONFLUENT_OAUTH, MSK, ELASTICACHE = (
    tomllib.loads(block) for block in re.findall(r"```toml\n(.*?)```", PAGE, re.S)
)
MODULES = "org.apache.kafka.common.security"


class Service(ExitStack):
    """A broker that takes logins at `address`, which is a proxy. Tests use `broker` directly."""

    def __init__(self, settings=(), new_guard=lambda: bytes):
        super().__init__()
        proxy = self.enter_context(Proxy(port := free_port(), new_guard=new_guard))
        self.address, self.broker = proxy.address, Broker(dict(settings))
        users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("$ConnectionString", "APIKEY"))
        self.broker.settings["listeners"] += f",LOGIN://127.0.0.1:{port}"
        self.broker.settings |= {
            "advertised.listeners": f"PLAINTEXT://{self.broker.address},LOGIN://{self.address}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_PLAINTEXT"
            ),
            "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
            "listener.name.login.plain.sasl.jaas.config": (
                f"{MODULES}.plain.PlainLoginModule required {users};"
            ),
            "listener.name.login.oauthbearer.sasl.jaas.config": (
                f"{MODULES}.oauthbearer.OAuthBearerLoginModule required"
                ' unsecuredLoginStringClaim_sub="broker";'
            ),
        }
        self.enter_context(self.broker)

    def options(self, documented):
        """The documented settings as options, with this broker's address and without TLS."""
        own = documented["kafka"] | {"security_protocol": "SASL_PLAINTEXT"}
        options = ["--brokers", self.address, *(f"--kafka={k}={v}" for k, v in own.items())]
        secrets = {"kafka_password_file": PASSWORD, "kafka_token_file": token_for("dedup")}
        for name in secrets.keys() & documented.keys():
            (file := self.broker.folder / name).write_text(secrets[name])
            options += [f"--{name.replace('_', '-')}", file]
        return options


def ids_in(records):
    return sorted(json.loads(record.value())["id"] for record in records)


@pytest.mark.extended
def test_exactly_once_and_the_story_topic_get_through_a_quota(redis_server):
    backlog = [page("wire", topic, 1000) for topic in range(260)]
    assert sum(len(article.text) for article in backlog) > 2_000_000
    with Service() as service, Rig(service.broker.address, redis_server.url) as rig:
        service.broker.limit_user("APIKEY", producer_byte_rate=50_000)
        rig.send(backlog)
        topic = rig.new_topic()
        options = [*service.options(CONFLUENT_KEY), "--exactly-once", "--story-topic", topic]
        worker = rig.enter_context(rig.worker(*options, "--keep-records"))
        rig.read(rig.output, lambda records: len(records) >= len(backlog), seconds=240)
        states = all_states(store_of(rig))
        rig.read(topic, lambda records: last_states(records) == states, seconds=180)
        for output in (rig.output, rig.unique):
            assert ids_in(rig.read(output, bool)) == sorted(article.id for article in backlog)
        assert worker.log().count("enforces a quota") == 1


def test_a_quota_lengthens_the_users_own_time_outs(brokers, monkeypatch):
    def time_outs():
        with closing(config.producer()) as producer:
            return [
                producer.config[f"{n}_timeout_ms"] for n in ("request", "transaction", "delivery")
            ]

    config = KafkaConfig(brokers, {"request_timeout_ms": "15000", "delivery_timeout_ms": "60000"})
    assert time_outs() == [15_000, 15_000, 60_000]
    monkeypatch.setattr(quota, "is_reached", lambda: True)
    assert time_outs() == [90_000, 90_000, 100_000]


@pytest.mark.parametrize("level", ["read_uncommitted", "READ_UNCOMMITTED", "0"])
def test_exactly_once_refuses_to_read_what_is_not_committed(cli, level):
    command = ("run", "--brokers", "127.0.0.1:1", "--store", "unused.db", "--exactly-once")
    refusal = cli(*command, f"--kafka=isolation_level={level}", status=2).stderr
    assert "needs isolation_level=read_committed" in refusal


@pytest.mark.extended
def test_event_hubs_limits_on_size_and_time(redis_server):
    def freezing():
        def guard(request):
            if b"while frozen" in request and not freezes:
                freezes.append(service.broker.process)
                freezes[0].send_signal(signal.SIGSTOP)
            return request

        return guard

    freezes = []
    backlog = [page("wire", topic, 3000) for topic in range(100)]
    too_large = replace(page("wire", "large"), byline="x", html="<p>" + "x" * 1_100_000)
    with (
        Service(new_guard=freezing) as service,
        Rig(service.broker.address, redis_server.url) as rig,
    ):
        rig.unique = rig.new_topic(partitions=8)  # A request has a batch for each partition.
        rig.send([*backlog, too_large])
        service.broker.stop()
        service.broker.settings["socket.request.max.bytes"] = 1_046_528
        service.broker.settings["connections.max.idle.ms"] = 3000
        service.broker.start()
        worker = rig.start_worker(*service.options(EVENT_HUBS))
        wait_for(lambda: worker.metric("articles_total") == len(backlog) + 1)
        time.sleep(5)
        rig.send([replace(made_up(1), id="while frozen")])
        wait_for(lambda: freezes)
        time.sleep(20)
        freezes[0].send_signal(signal.SIGCONT)
        wait_for(lambda: worker.metric("articles_total") == len(backlog) + 2)
        assert worker.metric("dead_letters_total") == 1
        service.broker.stop()
        del service.broker.settings["connections.max.idle.ms"]
        service.broker.start()
        sent = [article.id for article in (*backlog, too_large)] + ["while frozen"]
        assert ids_in(rig.read(rig.output, lambda r: len(r) >= len(sent))) == sorted(sent)
        assert dict(rig.read(rig.dead, bool)[0].headers())["streamdedup.cause"] == b"too-large"


@pytest.mark.extended
def test_the_logins_of_confluent_cloud_and_msk(redis_server, tmp_path, monkeypatch):
    def guard(request):
        if b"auth=Bearer" in request and required not in request:
            raise ConnectionResetError
        return request

    def is_served(options):
        with Rig(service.broker.address, redis_server.url) as rig:
            rig.start_worker(*options)
            rig.send([made_up(1)])
            return len(rig.events(1)) == 1

    login = f"class Login:\n    def token(self):\n        return {token_for('dedup')!r}\n"
    (tmp_path / "msk_login.py").write_text(login)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Service(new_guard=lambda: guard) as service:
        required = b""
        assert is_served(service.options(MSK))
        required = b"\x01logicalCluster=lkc-abc123\x01identityPoolId=pool-abc1\x01"
        options = service.options(CONFLUENT_OAUTH)
        assert is_served(options)
        without = [each for each in options if "extensions" not in str(each)]
        with Rig(service.broker.address, redis_server.url) as rig:
            assert rig.run_worker(*without, "--kafka=bootstrap_timeout_ms=2000").returncode == 1


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sasl_oauth_extensions=lkc-abc123", "takes NAME=VALUE"),
        ("sasl_oauth_token_provider=builtins:object", "has no method token()"),
    ],
)
def test_a_wrong_oauth_setting_is_named(cli, saved, setting, message):
    command = ("run", "--brokers", "127.0.0.1:1", "--kafka-token-file", saved("token", "x"))
    assert message in cli(*command, "--kafka", setting, status=2).stderr


@pytest.mark.extended
def test_no_request_has_more_arguments_than_elasticache_takes(cli, tmp_path):
    def new_guard():
        def guard(data):
            reader.feed(data)
            lengths.extend(map(len, iter(reader.gets, False)))
            if max(lengths, default=0) > 3999:
                raise ConnectionResetError
            return data

        reader = hiredis.Reader()
        return guard

    def rows_with(store):
        cli("scan", wire, "--store", store, "--as-reference")
        return cli("pickups", crawl, "--reference", store).stdout

    lengths = []
    wire = write_feed(tmp_path / "wire.jsonl", [page("wire", n, 900) for n in range(500)])
    crawl = write_feed(tmp_path / "crawl.jsonl", [page("post", n, 900) for n in range(500)])
    with ClusterNode() as node, Proxy(node.port, new_guard=new_guard) as proxy:
        node.client.config_set("cluster-announce-ip", "127.0.0.1")
        node.client.config_set("cluster-announce-port", proxy.port)
        node.client.execute_command("CLUSTER", "ADDSLOTS", *range(16384))
        wait_for(lambda: node.client.cluster("info")["cluster_state"] == "ok")
        scheme = ELASTICACHE["store"].partition(":")[0].replace("rediss", "redis")
        rows = rows_with(f"{scheme}://{proxy.address}")
    assert (rows, rows.count("\n")) == (rows_with(tmp_path / "wire.db"), 501)
    assert 3900 < max(lengths) <= 3999


@pytest.mark.parametrize("pieces_sent", range(1, 4))
def test_a_commit_that_is_cut_off_between_its_pieces_is_finished_by_another(
    redis_server, monkeypatch, pieces_sent
):
    def stream(client, commands, real=connection._stream):
        commands = list(commands)
        if commands and commands[0][1] == shards._APPLY([])[1]:
            rounds.append(len(commands))
            if len(rounds) == pieces_sent + 1:
                raise ConnectionResetError
        return real(client, commands)

    feed, rounds = mixed_feed(200), []
    with Detector() as reference:
        expected = reference.process_batch(feed)
    for module in (layout, shards):
        monkeypatch.setattr(module, "KEYS_PER_COMMAND", 7)
    settings = Settings(store=redis_server.url, namespace=f"pieces{pieces_sent}")
    with Detector(settings) as first, Detector(settings) as second:
        monkeypatch.setattr(connection, "_stream", stream)
        with pytest.raises(ServiceError):
            first._engine.process(first._engine.fingerprinter.prepare_all(feed[:100]))
        assert second.process_batch(feed[:100]) + second.process_batch(feed[100:]) == expected
        assert all(event.redelivered for event in second.process_batch(feed))

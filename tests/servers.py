"""Real servers, on free loopback ports."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import redis

STREAMDEDUP = [sys.executable, "-m", "streamdedup"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, redis.RedisError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s for {condition}")


class Server:
    """A process that listens on `port`, with a folder and a log that outlast restarts."""

    def __init__(self, command, env=None):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="streamdedup-test-"))
        self.command = command
        self.env = env

    def start(self):
        with (self.folder / "log").open("ab") as log:
            command = [str(part) for part in self.command(self)]
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, env=self.env
            )
        wait_for(self._listens)
        return self

    def _listens(self):
        assert self.process.poll() is None, self.log()
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True

    def log(self):
        return (self.folder / "log").read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)


class Redis(Server):
    def __init__(self, *options):
        base = ["redis-server", "--bind", "127.0.0.1", "--save", ""]
        super().__init__(lambda _: [*base, "--port", self.port, *options])
        self.url = f"redis://{self.address}"
        self.client = redis.from_url(self.url)


class Broker(Server):
    """noida-db, an independent implementation of Kafka's protocol."""

    def __init__(self):
        program = Path(str(files("noida_db") / "noida-db"))
        program.chmod(0o755)
        start = [program, "start", "--only", "kafka", "--host", "127.0.0.1"]
        super().__init__(
            lambda _: [*start, "--kafka-port", self.port, "--data-dir", self.folder / "data"]
        )


@contextmanager
def kafka_brokers():
    if address := os.environ.get("TEST_KAFKA_BROKERS"):
        yield address
    else:
        with Broker() as broker:
            yield broker.address


@contextmanager
def redis_cluster():
    with ExitStack() as stack:
        buses = [free_port() for _ in range(3)]
        nodes = [
            stack.enter_context(Redis("--cluster-enabled", "yes", "--cluster-port", bus))
            for bus in buses
        ]
        for n, node in enumerate(nodes):
            slots = (16384 * n // 3, 16384 * (n + 1) // 3 - 1)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        for node in nodes:
            wait_for(lambda node=node: node.client.cluster("info")["cluster_state"] == "ok")
        yield nodes


@contextmanager
def redis_behind_sentinel():
    """Gives the URL, the master and its replica."""

    def sentinel_command(sentinel):
        config = sentinel.folder / "sentinel.conf"
        config.write_text(
            f"sentinel monitor news 127.0.0.1 {master.port} 1\n"
            "sentinel down-after-milliseconds news 1000\n"
            "sentinel failover-timeout news 3000\n"
        )
        return [
            "redis-server",
            config,
            "--sentinel",
            "--bind",
            "127.0.0.1",
            "--port",
            sentinel.port,
        ]

    with (
        Redis("--repl-diskless-sync-delay", "0") as master,
        Redis("--replicaof", "127.0.0.1", master.port) as replica,
    ):
        wait_for(lambda: replica.client.info("replication")["master_link_status"] == "up")
        with Server(sentinel_command) as sentinel:
            wait_for(lambda: "+slave" in sentinel.log())
            yield f"redis+sentinel://{sentinel.address}/news", master, replica

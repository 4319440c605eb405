"""Real servers, on free loopback ports."""

import itertools
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import redis

STREAMDEDUP = [sys.executable, "-m", "streamdedup"]


# Below the ports that the system gives to clients, so that none takes a restarting server's.
_ports = itertools.cycle(random.sample(range(10_000, 20_000), 10_000))
_claims = []


def free_port():
    """The port 10,000 above it is free too: a Redis Cluster node takes that for its bus.

    This process keeps the UDP port of the same number, so that no other test process picks the
    port before its server has started, or while that restarts.
    """
    for port in _ports:
        with suppress(OSError), ExitStack() as claim:
            claim.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            for each in (port, port + 10_000):
                socket.create_server(("127.0.0.1", each)).close()
            _claims.append(claim.pop_all())
            return port
    raise AssertionError("a cycle has no end")


def wait_for(condition, seconds=60):
    """A costly condition is tried less often, to leave the processor to what is waited for."""
    deadline = time.monotonic() + seconds
    while (asked_at := time.monotonic()) < deadline:
        with suppress(OSError, redis.RedisError):
            if result := condition():
                return result
        time.sleep(min(0.05 + 10 * (time.monotonic() - asked_at), 0.3))
    raise TimeoutError(f"waited {seconds} s for {condition}")


def descendants(pid):
    """The ids of a process's children, and then of theirs."""
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


class Server:
    """A process that listens on `port`, with a folder and a log that outlast restarts."""

    user = None

    def __init__(self, command, env=None):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="streamdedup-test-"))
        self.command = command
        self.env = env

    def start(self):
        return self.launch().wait_until_up()

    def launch(self):
        with (self.folder / "log").open("ab") as log:
            command = [str(part) for part in self.command(self)]
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, env=self.env, user=self.user
            )
        return self

    def wait_until_up(self):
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
        shutil.rmtree(self.folder, ignore_errors=True)  # A helper may still be closing its files.


class Redis(Server):
    def __init__(self, *options, program="redis-server"):
        base = [program, "--bind", "127.0.0.1", "--save", ""]
        super().__init__(lambda _: [*base, "--port", self.port, *options])
        self.url = f"redis://{self.address}"
        self.client = redis.from_url(self.url)

    def go_back(self):
        """Crash, and start again from the last snapshot, or empty if there is none."""
        self.kill()
        self.start()
        wait_for(self.client.ping)


class ClusterNode(Redis):
    def __init__(self, *options, program="redis-server"):
        super().__init__("--cluster-enabled", "yes", *options, program=program)

    def meet(self, other):
        self.client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port)


@contextmanager
def redis_cluster(*options, program="redis-server"):
    with ExitStack() as stack:
        nodes = [stack.enter_context(ClusterNode(*options, program=program)) for _ in range(3)]
        for n, node in enumerate(nodes):
            slots = range(16384 * n // 3, 16384 * (n + 1) // 3)
            node.client.execute_command("CLUSTER", "ADDSLOTS", *slots)
            node.meet(nodes[0])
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

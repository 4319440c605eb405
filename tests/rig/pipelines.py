"""What stands around Kafka in a real pipeline: a schema registry, Kafka Connect and PostgreSQL."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import httpx

from tests.rig.kafka import QUICK_START
from tests.rig.programs import JARS
from tests.rig.servers import Server, wait_for


class Registry(Server):
    """Apicurio Registry, which has Confluent's routes at `url`."""

    def __init__(self):
        [jar] = JARS["registry"].glob("*-runner.jar")
        java = ["java", *QUICK_START, "-Xmx512m", "-Dquarkus.http.host=127.0.0.1"]
        super().__init__(lambda _: [*java, f"-Dquarkus.http.port={self.port}", "-jar", jar])
        self.url = f"http://{self.address}/apis/ccompat/v6"

    def wait_until_up(self):
        super().wait_until_up()
        wait_for(lambda: httpx.get(f"{self.url}/subjects", timeout=30).is_success)
        return self


class Connect(Server):
    """A worker with Connect's default converters, as its example settings have them."""

    def __init__(self, brokers):
        java = ["java", *QUICK_START, "-Xmx768m", "-cp", JARS["connect"] / "*"]
        super().__init__(lambda _: [*java, "org.apache.kafka.connect.cli.ConnectStandalone", "own"])
        settings = {
            "bootstrap.servers": brokers,
            "listeners": f"http://{self.address}",
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "offset.storage.file.filename": "offsets",
            "offset.flush.interval.ms": 500,
            "plugin.discovery": "service_load",
        }
        (self.folder / "own").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    def wait_until_up(self):
        super().wait_until_up()
        wait_for(lambda: httpx.get(f"http://{self.address}/health", timeout=30).is_success)
        return self

    def add(self, name, config):
        address = f"http://{self.address}/connectors/{name}/config"
        answer = httpx.put(address, json=config, timeout=90)
        assert answer.is_success, answer.text

    def task_of(self, name):
        status = httpx.get(f"http://{self.address}/connectors/{name}/status", timeout=30).json()
        return next(iter(status.get("tasks", [])), {})


class Postgres(Server):
    user = None if os.geteuid() else "nobody"  # It refuses to run as root.

    def __init__(self):
        self._bin = Path(shutil.which("postgresql")).resolve().parent
        options = ["-h", "127.0.0.1", "-k", "", "-F", "--wal_level=logical", "-D", "data"]
        super().__init__(lambda _: [self._bin / "postgres", *options, "-p", self.port])
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "news", "-E", "UTF8", "--no-locale", "--no-sync", "data")

    def wait_until_up(self):
        wait_for(lambda: "ready to accept connections" in self.log())
        return self

    def sql(self, statement):
        self._run("psql", f"postgresql://news@{self.address}/postgres", "-c", statement)

    def kill(self):
        self.process.send_signal(signal.SIGQUIT)  # With SIGKILL, its children would stay.
        self.process.wait()

    def _run(self, program, *arguments):
        command = [self._bin / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True)
        assert done.returncode == 0, done.stderr

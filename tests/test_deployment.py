"""docker-compose.yml and deploy/, as far as they run without a Docker engine."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import httpx
import pytest
import trustme
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.cog.runtime import panelcfg_config
from grafana_foundation_sdk.models.dashboard import Dashboard
from packaging.requirements import Requirement
from prometheus_client import generate_latest

from streamdedup import Article
from streamdedup.monitoring.metrics import Metrics
from streamdedup.worker.health import STALLED_SECONDS, Health
from tests.rig import servers
from tests.rig.kafka import Broker
from tests.rig.workers import Rig, Worker
from tests.test_wire_desk import WIRE
from tests.texts import EXAMPLE_FEED, ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
TOPICS = ["articles", "stories", "articles.dead", "articles.unique"]
PROMETHEUS = ROOT / "deploy/prometheus"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/streamdedup.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["docker-compose", "--profile", "demo", "config", "-q"],
        ["promtool", "check", "config", PROMETHEUS / "prometheus.yml"],
        ["promtool", "check", "metrics"],
    ],
    ids=lambda command: " ".join(command[:3]),
)
def test_their_own_tools_accept_the_files(command):
    done = subprocess.run(
        command, cwd=ROOT, input=generate_latest(Metrics().registry), capture_output=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_a_service_is_pinned_local_and_has_its_files(service):
    assert (
        re.search(r":v?\d+\.\d+\.\d+", service["image"])
        if "image" in service
        else (ROOT / service["build"]["dockerfile"]).exists()
    )
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert all(
        (ROOT / mount.split(":")[0]).exists()
        for mount in service.get("volumes", [])
        if mount[0] == "."
    )


@pytest.mark.parametrize("service", ["worker", "desk"])
def test_a_read_only_service_can_write_where_the_sentence_model_must(service):
    cache = re.search(r"HF_HOME=(\S+)", (ROOT / "deploy/Dockerfile").read_text())[1]
    mounts = [volume.partition(":")[2] for volume in SERVICES[service]["volumes"]]
    assert {"/tmp", cache} <= {*SERVICES[service]["tmpfs"], *mounts}


def test_the_composed_redis_has_the_fix_for_cve_2025_49844():
    assert tuple(map(int, re.findall(r"\d+", SERVICES["redis"]["image"]))) >= (7, 4, 6)


@pytest.mark.parametrize(
    ("system", "machine", "detector"),
    [
        ("darwin", "x86_64", "py3langid"),
        ("darwin", "arm64", "pycld2"),
        ("linux", "x86_64", "pycld2"),
        ("linux", "aarch64", "py3langid"),
        ("win32", "AMD64", "pycld2"),
        ("win32", "ARM64", "py3langid"),
    ],
)
def test_each_platform_gets_a_language_detector_that_has_a_wheel(system, machine, detector):
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": "3.12"}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = [r for r in map(Requirement, project["dependencies"]) if r.name.startswith("py")]
    assert [r.name for r in needed if r.marker and r.marker.evaluate(platform)] == [detector]


@pytest.mark.slow
def test_the_composed_desk_makes_a_token_that_outlasts_a_restart(redis_server):
    desk = servers.Server(lambda _: SERVICES["desk"]["entrypoint"])
    own = {"HOST": "127.0.0.1", "PORT": str(desk.port), "STORE": redis_server.url}
    desk.env = SERVICES["desk"]["environment"] | {f"STREAMDEDUP_{k}": v for k, v in own.items()}
    desk.env |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    desk.env["STREAMDEDUP_NAMESPACE"] = "composed-desk"
    with desk:
        token = (desk.folder / "token").read_text().strip()
        assert desk.stop() == 0
        stories = f"http://{desk.start().address}/stories"
        assert httpx.get(stories).status_code == 401
        assert httpx.get(stories, headers={"Authorization": f"Bearer {token}"}).json() == []


def composed_broker():
    """The image turns each KAFKA_A_B into the setting a.b. Only hosts and ports are changed."""
    broker = Broker()
    ports = {"9092": broker.port, "9093": servers.free_port(), "19092": servers.free_port()}
    broker.settings = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): re.sub(
            r"[\w.]*:(\d+)", lambda address: f"127.0.0.1:{ports[address[1]]}", str(value)
        )
        for name, value in SERVICES["kafka"]["environment"].items()
    }
    return broker


@pytest.mark.extended
def test_the_composed_worker_and_demo_feed_fill_every_dashboard_panel(cli, tmp_path):
    def panels_without_data():
        empty = []
        for panel in DASHBOARD["panels"]:
            for target in panel["targets"]:
                query = {"query": target["expr"].replace("$__rate_interval", "20s")}
                answer = httpx.get(f"http://{prometheus.address}/api/v1/query", params=query)
                series = answer.json()["data"]["result"] if answer.is_success else []
                empty += [panel["title"]] * all(each["value"][1] == "NaN" for each in series)
        return empty

    with (
        composed_broker() as broker,
        servers.Redis(*SERVICES["redis"]["command"][1:]) as redis,
        Rig(broker.address, redis.url, topics=TOPICS) as rig,
    ):
        worker = Worker(lambda _: [*servers.STREAMDEDUP, *SERVICES["worker"]["command"]])
        addresses = {"BROKERS": broker.address, "STORE": redis.url, "METRICS_HOST": "127.0.0.1"}
        addresses["METRICS_PORT"] = str(worker.port)
        own = {f"STREAMDEDUP_{name}": value for name, value in addresses.items()}
        # The panels of pickups need a reference store, which the compose file does not have.
        cli("scan", WIRE, "--store", tmp_path / "wire.db", "--as-reference")
        reference = {"STREAMDEDUP_REFERENCE": str(tmp_path / "wire.db")}
        worker.env = SERVICES["worker"]["environment"] | own | reference
        rig.enter_context(worker)

        path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        env = SERVICES["demo"]["environment"] | own | path
        demo = subprocess.Popen(
            SERVICES["demo"]["entrypoint"], cwd=ROOT, env=env, start_new_session=True
        )
        rig.callback(os.killpg, demo.pid, signal.SIGKILL)

        job = {
            "job_name": "streamdedup",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [worker.address]}],
        }
        (config := tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        prometheus = rig.enter_context(
            servers.Server(
                lambda s: [
                    "prometheus",
                    f"--config.file={config}",
                    f"--web.listen-address={s.address}",
                    f"--storage.tsdb.path={s.folder}/data",
                ]
            )
        )
        deadline = time.monotonic() + 90
        while empty := panels_without_data():
            assert time.monotonic() < deadline, empty
            rig.send(
                [Article(source="Post", text=json.loads(WIRE.read_text().splitlines()[0])["text"])]
            )
            time.sleep(1)
        assert worker.is_ready()
        assert rig.read(rig.unique, bool)
        assert "record" in json.loads(rig.read("stories.current", bool)[0].value())
        assert all(
            topic in SERVICES["topics"]["command"][-1].replace(";", "").split() for topic in TOPICS
        )
        assert json.loads(worker.log().splitlines()[0])["level"] == "info"
        assert {path.name for path in worker.folder.iterdir()} == {"log"}


def test_redis_over_tls_with_an_acl_password(cli, tmp_path):
    authority, port = trustme.CA(), servers.free_port()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "redis.pem"
    )
    tls = (
        "--tls-port",
        port,
        "--tls-cert-file",
        pem,
        "--tls-key-file",
        pem,
        "--tls-auth-clients",
        "no",
    )
    user = ("--user", "dedup", "on", ">s3cret", "~streamdedup:*", "+@all", "-@dangerous")
    with servers.Redis(*tls, *user, "--user", "default", "off"):
        url = f"rediss://dedup@127.0.0.1:{port}"
        scan = ("scan", EXAMPLE_FEED, "--store", f"{url}?ssl_ca_certs={ca}")
        (password := tmp_path / "password").write_text("s3cret\n")
        assert len(cli(*scan, "--store-password-file", password).events) == 12
        wrong = cli(*scan, env={"STREAMDEDUP_STORE_PASSWORD": "s3cret2"}, status=1).stderr
        assert (wrong.count("\n"), "s3cret" in wrong, "password" in wrong) == (1, False, True)
        assert "certificate" in cli("scan", EXAMPLE_FEED, "--store", url, status=1).stderr


def test_grafanas_own_models_keep_all_of_the_dashboard():
    """They drop what they do not know, such as a misspelt key."""

    def leaves(value, path=()):
        if not isinstance(value, dict | list):
            return {(path, value)}
        children = value.items() if isinstance(value, dict) else enumerate(value)
        return {leaf for key, child in children for leaf in leaves(child, (*path, key))}

    register_default_plugins()
    again = json.loads(JSONEncoder().encode(Dashboard.from_json(DASHBOARD)))
    assert leaves(DASHBOARD) - leaves(again) == set()
    assert all(panelcfg_config(panel["type"]) for panel in DASHBOARD["panels"])


def test_liveness_follows_the_loop():
    health = Health()
    assert (health.is_alive(), health.is_ready()) == (True, False)
    health.last_beat -= STALLED_SECONDS
    assert not health.is_alive()

import csv
import gc
import io
import json
import os
import secrets
import tempfile

import jsonschema
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from streamdedup import Settings
from streamdedup.cli import main
from streamdedup.store import temporary
from tests.rig import servers
from tests.rig.kafka import shared_broker
from tests.rig.programs import chromium, put_tools_on_path
from tests.rig.workers import Rig
from tests.texts import ROOT, write_feed

put_tools_on_path()
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Threads that spin while they wait for each other crawl when other tests have the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["READER_NO_VENDORED_FEEDPARSER"] = "1"  # The copy needs a module that is not installed.
# The catalogues of Redis stores must not pile up in the user's own cache.
_cache = tempfile.TemporaryDirectory(prefix="streamdedup-test-", ignore_cleanup_errors=True)
os.environ["XDG_CACHE_HOME"] = _cache.name

LASTING = ["sqlite", "redis", pytest.param("cluster", marks=pytest.mark.extended)]


def pytest_collection_modifyitems(items):
    for item in items:
        if "cluster" in item.fixturenames:
            item.add_marker("extended")
        if "brokers" in item.fixturenames or item.get_closest_marker("extended"):
            item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()  # the collector would otherwise walk all the imported libraries over and over


@pytest.fixture(scope="session")
def redis_server():
    with servers.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def cluster():
    with servers.redis_cluster() as nodes:
        yield nodes


@pytest.fixture(params=LASTING)
def lasting_store(request, tmp_path):
    """Settings for an empty store of each kind that outlasts its process."""
    return _lasting(request, tmp_path)


@pytest.fixture(params=[*LASTING, "temporary", "spilling"])
def store(request, tmp_path, monkeypatch):
    """Settings for an empty store of each kind."""
    if request.param == "spilling":
        monkeypatch.setattr(temporary, "ARTICLES_IN_MEMORY", 3)
        monkeypatch.setattr(temporary, "ARTICLES_PER_SPILL", 3)
    elif request.param != "temporary":
        return _lasting(request, tmp_path)
    return Settings()


def _lasting(request, tmp_path):
    location = tmp_path / "store.db"
    if request.param == "redis":
        location = request.getfixturevalue("redis_server").url
    elif request.param == "cluster":
        location = f"redis+cluster://{request.getfixturevalue('cluster')[0].address}"
    return Settings(store=location, namespace=secrets.token_hex(4))


@pytest.fixture(scope="session")
def brokers(tmp_path_factory, worker_id):
    """All test processes use the same broker, so a test that stops one needs its own."""
    own = tmp_path_factory.getbasetemp()
    with shared_broker(own if worker_id == "master" else own.parent) as address:
        yield address


@pytest.fixture
def rig(brokers, redis_server):
    with Rig(brokers, redis_server.url) as rig:
        yield rig


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def page(browser):
    """A browser's page. The test fails if its script throws, or it asks anything but loopback."""
    page, problems = browser.new_page(timezone_id="UTC"), []
    own = ("file:", "blob:", "data:", "http://127.0.0.1:")
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    expect.set_options(timeout=30_000)
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def quick_segmenter(monkeypatch):
    """For tests that start many workers: each would take a second to read jieba's dictionary."""
    monkeypatch.setenv("STREAMDEDUP_SEGMENTER", "rjieba")


@pytest.fixture
def pickups(cli, tmp_path):
    """Runs `pickups` on lists of articles, and gives its rows."""

    def rows_for(dispatches, crawl, *options):
        wire, outlets = (
            write_feed(tmp_path / "w.jsonl", dispatches),
            write_feed(tmp_path / "c.jsonl", crawl),
        )
        return list(
            csv.DictReader(
                io.StringIO(cli("pickups", outlets, "--dispatches", wire, *options).stdout)
            )
        )

    return rows_for


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (path := tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return path

    return save


@pytest.fixture(scope="session")
def event_schema():
    return jsonschema.Draft202012Validator(
        json.loads((ROOT / "docs/event.schema.json").read_text())
    )


@pytest.fixture
def cli(event_schema):
    """Runs a command in this process. Every event that it prints is held to the schema."""

    def run(*arguments, status=0, env=None):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env=env, catch_exceptions=False
        )
        assert result.exit_code == status, result.stderr
        prints_no_events = {"--unique", "--annotate", "--stories", "--threads", "--help"}
        prints_no_events |= {"table", "atom"}
        if arguments[0] == "scan" and prints_no_events.isdisjoint(arguments):
            result.events = [json.loads(line) for line in result.stdout_bytes.splitlines()]
            for event in result.events:
                event_schema.validate(event)
        return result

    return run

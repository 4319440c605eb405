import os
import re
import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import httpx
import pytest

from streamdedup.model import limits
from tests.rig import servers
from tests.rig.proxy import Outage
from tests.samples import NEWSML_G2
from tests.texts import EN, as_record, flags_of, made_up

pytestmark = pytest.mark.slow


def api_server(*options, env=None):
    return servers.Server(
        lambda s: [*servers.STREAMDEDUP, "serve", "--port", s.port, *options], env
    )


def client_of(server):
    return httpx.Client(base_url=f"http://{server.address}", timeout=60)


def copies(story, count):
    return [as_record(made_up(story, copy)) for copy in range(count)]


@pytest.fixture(scope="module")
def api():
    with api_server() as server, client_of(server) as client:
        yield client
        assert server.stop() == 0


def test_one_article_gives_one_event_and_many_give_many(api, event_schema):
    first, *others = copies("a", 3)
    event = api.post("/articles", json=first).json()
    more = api.post("/articles", json=others).json()
    for each in (event, *more):
        event_schema.validate(each)
    assert [(e["type"], e["story_id"]) for e in more] == [("duplicate-of", event["story_id"])] * 2
    assert 'streamdedup_articles_total{lang="' in api.get("/metrics").text


def test_wire_xml_is_taken_like_json(api):
    assert [event["id"] for event in api.post("/check", content=NEWSML_G2).json()] == ["1", "2"]


def test_a_request_is_read_in_the_charset_that_it_names(api):
    body = "<rss><item><title>Мост</title></item></rss>".encode("koi8-r")
    reply = api.post("/check", content=body, headers={"Content-Type": "text/xml; charset=koi8-r"})
    assert reply.json()["title"] == "Мост"


def test_check_records_nothing(api):
    checked = api.post("/check", json=copies("b", 2)).json()
    assert api.get(f"/stories/{checked[0]['story_id']}").status_code == 404
    assert api.post("/articles", json=copies("b", 2)).json() == checked


def test_a_story_is_paged(api):
    story_id = api.post("/articles", json=copies("c", 4)).json()[0]["story_id"]
    first = api.get(f"/stories/{story_id}", params={"limit": 2}).json()
    second = api.get(f"/stories/{story_id}", params={"after": first["next"]}).json()
    assert (first["original"]["source"], second["next"]) == ("site0", None)
    assert [copy["id"] for copy in first["copies"] + second["copies"]] == ["c-1", "c-2", "c-3"]


def test_similar_groups_without_the_store(api):
    articles = [*copies("d", 2), *copies("e", 1)]
    assert api.post("/similar", json={"articles": articles}).json() == {"groups": [["d-0", "d-1"]]}
    assert api.post("/similar", json={"articles": articles, "threshold": 1}).json() == {
        "groups": []
    }
    assert api.post("/check", json=articles[1]).json()["type"] == "new-story"


@pytest.mark.parametrize(
    ("path", "request_", "status", "expected"),
    [
        (
            "/articles",
            {"json": [{"text": EN.body}, {"title": {"a": 1}}]},
            422,
            {"field": "title", "index": 1},
        ),
        ("/articles", {"json": {"colour": "red"}}, 422, {"field": "text"}),
        ("/articles", {"content": b"{"}, 400, {}),
        ("/articles", {"json": [{"text": "x"}] * (limits.REQUEST_ARTICLES + 1)}, 413, {}),
        ("/check", {"content": iter([b" " * limits.MEGABYTE] * 33)}, 413, {}),
        ("/check", {"content": b"[" + b"{}," * 2_000_000 + b"{}]"}, 413, {}),
        ("/similar", {"json": {"articles": [], "threshold": 7}}, 422, {"field": "threshold"}),
        ("/stories/x?limit=0", None, 422, {"field": "limit"}),
        ("/stories/x", None, 404, {}),
        ("/check", {"json": [], "headers": {"origin": "https://site.example"}}, 403, {}),
        ("/check", {"json": [], "headers": {"host": "site.example"}}, 403, {}),
    ],
)
def test_errors_are_json_that_names_the_field(api, path, request_, status, expected):
    response = api.post(path, **request_) if request_ else api.get(path)
    assert (response.status_code, bool(response.json()["error"])) == (status, True)
    assert expected.items() <= response.json().items()
    assert api.post("/check", json={"id": "x", "text": EN.body}).json()["type"] == "new-story"


def test_openapi_describes_the_routes(api):
    spec = api.get("/openapi.json").json()
    assert {"/articles", "/check", "/similar", "/stories/{story_id}"} <= spec["paths"].keys()
    assert {"Article", "Event", "Story", "Problem"} <= spec["components"]["schemas"].keys()
    assert api.get("/docs").status_code == 200


def test_concurrent_requests_to_two_servers_make_each_story_once_and_survive_an_outage():
    with (
        servers.Redis() as redis,
        api_server("--store", redis.url) as one,
        api_server("--store", redis.url) as other,
        ThreadPoolExecutor(8) as pool,
    ):
        clients = [client_of(one), client_of(other)]
        requests = [
            (clients[n % 2], copy) for story in range(40) for n, copy in enumerate(copies(story, 4))
        ]
        events = pool.map(
            lambda request: request[0].post("/articles", json=request[1]).json(), requests
        )
        assert Counter(event["type"] for event in events) == {"new-story": 40, "duplicate-of": 120}
        redis.stop()
        statuses = [
            clients[0].get(path).status_code for path in ("/healthz", "/metrics", "/readyz")
        ]
        assert statuses == [200, 200, 503]
        redis.start()
        assert clients[0].post("/articles", json=copies(1, 1)).status_code == 200


def test_a_failed_request_without_ids_is_safe_to_repeat_after_another(redis_server):
    outage, rows = Outage(redis_server.port), [{"text": made_up(n).text} for n in range(300)]
    options = ("--store", outage.url, "--namespace", "repeated-request")
    with outage.proxy, api_server(*options) as server, client_of(server) as api:
        outage.begin(at_commit=2)
        assert api.post("/articles", json=rows).status_code == 503
        outage.end()
        assert api.post("/articles", json=rows[:1]).json()[0]["type"] == "duplicate-of"
        for route in ("/check", "/articles"):
            assert {event["type"] for event in api.post(route, json=rows).json()} == {"new-story"}
        assert api.post("/articles", json=rows).json()[0]["type"] == "duplicate-of"


def test_another_address_needs_a_token(cli):
    assert "is not loopback" in cli("serve", "--host", "0.0.0.0", status=2).stderr
    with (
        api_server(env=os.environ | {"STREAMDEDUP_TOKEN": "s3cret"}) as server,
        client_of(server) as api,
    ):
        for token, status in (("wrong", 401), ("s3cret", 200)):
            assert (
                api.post(
                    "/check", json=[], headers={"authorization": f"Bearer {token}"}
                ).status_code
                == status
            )
        assert [api.get(path).status_code for path in ("/metrics", "/healthz")] == [401, 200]


@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_a_store_that_takes_no_writes_is_not_ready(trouble):
    with (
        servers.Redis() as redis,
        api_server("--store", redis.url) as server,
        client_of(server) as api,
    ):
        assert api.get("/readyz").status_code == 200
        if trouble == "full":
            redis.client.config_set("maxmemory", 1)
        else:
            redis.client.replicaof("127.0.0.1", redis.port)
        assert api.get("/readyz").status_code == 503


def test_requests_fail_together_on_a_frozen_store_and_metrics_answer():
    with (
        servers.Redis() as redis,
        api_server("--store", f"{redis.url}?socket_timeout=3") as server,
        client_of(server) as api,
        ThreadPoolExecutor(8) as pool,
    ):
        api.get("/healthz")
        redis.process.send_signal(signal.SIGSTOP)
        posts = [pool.submit(api.post, "/articles", json=copies(n, 1)) for n in range(8)]
        assert api.get("/metrics").status_code == 200
        assert not any(post.done() for post in posts)
        next(as_completed(posts))
        redis.process.send_signal(signal.SIGCONT)  # one that had waited for its turn would now pass
        assert [post.result().status_code for post in posts] == [503] * 8


def test_a_stalled_upload_does_not_hold_up_sigterm():
    with api_server() as server, socket.create_connection(("127.0.0.1", server.port)) as upload:
        upload.sendall(b"POST /articles HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        httpx.get(f"http://{server.address}/healthz")
        assert server.stop() == 0
        assert upload.recv(99).startswith(b"HTTP/1.1 408")
        assert "Traceback" not in server.log()


def test_others_get_a_turn_during_a_large_request(api):
    large = [as_record(made_up(f"large {n}")) for n in range(2000)]
    first = api.post("/check", json=large[0]).json()["story_id"]
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(api.post, "/articles", json=large)
        servers.wait_for(lambda: api.get(f"/stories/{first}").status_code == 200)
        early = api.post("/articles", json=as_record(made_up("large 1999", 1))).json()
    assert (early["type"], answer.result().json()[-1]["type"]) == ("new-story", "duplicate-of")


def test_stories_and_sources_show_what_was_just_posted(lasting_store):
    with api_server(*flags_of(lasting_store), "--keep-records") as server, client_of(server) as api:
        assert api.get("/stories").json() == []
        api.post("/articles", json=[*copies("a", 2), *copies("b", 3)])
        listed = api.get("/stories", params={"since": "1h"}).json()
        assert [state["sources"] for state in listed] == [3, 2]
        for query in ({"offset": 1}, {"search": listed[1]["record"]["text"][:15]}):
            assert api.get("/stories", params=query).json() == listed[1:]
        assert api.get("/stories", params={"source": "site2"}).json() == listed[:1]
        site0 = {"source": "site0", "articles": 2, "reprints": 0, "reprinted": 2}
        assert api.get("/sources").json()[-1] == site0
        refusal = api.get("/sources", params={"since": "soon"})
        assert (refusal.status_code, refusal.json()["field"]) == (422, "since")

        api.post("/forget", json={"ids": ["b-2"], "block": True, "note": "spam"})
        assert api.get("/explain", params={"id": "b-2"}).json()["reason"] == "blocked"
        assert [api.post("/unblock", json={"id": "b-2"}).status_code for _ in "12"] == [200, 404]
        assert server.stop() == 0 and "Traceback" not in server.log()


def test_a_temporary_store_is_listed_too_and_no_page_names_another_host(api):
    api.post("/articles", json=copies("listed", 2))
    assert api.get("/stories", params={"search": "listed-1"}).json()[0]["articles"] == 2
    for path in ("/", "/docs"):
        assert not re.search(r"""(src|href)=["']?(https?:)?//""", api.get(path).text)


def test_articles_are_taken_while_the_catalogue_is_broken_and_it_recovers(tmp_path):
    (catalogue := tmp_path / "seen.db.catalogue").write_text("damaged " * 100)
    with api_server("--store", tmp_path / "seen.db") as server, client_of(server) as api:
        assert api.post("/articles", json=copies("a", 2)).status_code == 200
        assert "delete it if it is damaged" in api.get("/stories").json()["error"]
        catalogue.unlink()
        assert len(api.get("/stories").json()) == 1


def test_a_killed_follower_is_replaced_and_none_outlives_the_server(tmp_path):
    def followers():
        threads = Path(f"/proc/{server.process.pid}/task").glob("*/children")
        children = [Path("/proc", pid) for each in threads for pid in each.read_text().split()]
        return [child for child in children if b"spawn_main" in (child / "cmdline").read_bytes()]

    with api_server("--store", tmp_path / "seen.db") as server, client_of(server) as api:
        os.kill(int(servers.wait_for(followers)[0].name), signal.SIGKILL)
        api.post("/articles", json=copies("a", 2))
        assert len(api.get("/stories").json()) == 1
        [follower] = followers()
    servers.wait_for(lambda: not follower.exists() or not (follower / "cmdline").read_bytes())


def test_the_read_only_token_opens_every_route_that_changes_nothing_and_no_other():
    def status(route, token):
        return api.request(*route.split(), headers={"authorization": f"Bearer {token}"}).status_code

    writing = [
        f"POST /{n}" for n in ("articles", "split", "merge", "forget", "unblock", "desk/press")
    ]
    of_the_desk = ("status", "overview", "list", "story", "pair", "log", "labels")
    reading = ["POST /check", "POST /similar", *(f"GET /desk/{name}" for name in of_the_desk)]
    reading += [
        f"GET /{name}" for name in ("stories", "stories/x", "sources", "explain", "metrics")
    ]
    with api_server("--token", "all", "--read-token", "look") as server, client_of(server) as api:
        assert {status(route, "guess") for route in reading + writing} == {401}
        assert {status(route, "look") for route in writing} == {403}
        allowed = [status(r, "look") for r in reading] + [status(r, "all") for r in writing]
        assert set(allowed) <= {200, 400, 404, 422}

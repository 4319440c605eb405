"""Records as pipelines deliver them: inside wrappers, strings and tags of types."""

import json
from base64 import b64encode, urlsafe_b64encode

import pytest

from streamdedup import Article, InvalidArticleError
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Item
from streamdedup.similarity.text.dates import as_iso
from tests.samples import items_in_value
from tests.texts import EN

ROW = {
    "id": "7",
    "title": EN.title,
    "body": EN.body,
    "url": "https://bote.example/news/night-train",
    "source": "Bote",
    "published_at": "2026-03-01T06:00:00Z",
}
ARTICLE = Mapper().article(ROW, "")
WRITTEN = json.dumps(ROW)
PACKED = b64encode(WRITTEN.encode()).decode()
CONNECTOR = {"connector": "postgresql", "name": "db1", "table": "articles"}
AS_RSS = (
    f"<rss><channel><title>Bote</title><item><guid>7</guid><title>{EN.title}</title>"
    f"<link>{ROW['url']}</link><pubDate>{ROW['published_at']}</pubDate>"
    f"<content>{EN.body}</content></item></channel></rss>"
)
WRAPPED = {
    "twice written": WRITTEN,
    "console consumer": {"topic": "t", "key": "k", "value": WRITTEN, "timestamp": 1},
    "REST proxy": [{"topic": "t", "key": None, "value": ROW}],
    "log shipper": {
        "@timestamp": "2026-03-02T00:00:00Z",
        "message": WRITTEN,
        "host": {"name": "h"},
    },
    "log with its original": {"message": WRITTEN, "event": {"original": WRITTEN}},
    "change stream": {"fullDocument": ROW, "fullDocumentBeforeChange": ROW | {"body": "Older."}},
    "queue": {"Messages": [{"MessageId": "m", "Body": WRITTEN}]},
    "topic in a queue": {"body": json.dumps({"Type": "Notification", "Message": WRITTEN})},
    "push": {"message": {"data": PACKED, "attributes": {}}, "subscription": "s"},
    "stream": {"Records": [{"eventSource": "aws:kinesis", "kinesis": {"data": PACKED}}]},
    "base64 for URLs": {"blob": urlsafe_b64encode(json.dumps(ROW, indent=1).encode()).decode()},
    "bus": {"id": "e", "source": "my.app", "detail-type": "Published", "detail": ROW},
    "list in a string": {"statusCode": 200, "body": json.dumps({"articles": [ROW]})},
    "webhook": {"post": {"current": ROW, "previous": ROW | {"body": "Older words."}}},
    "trigger": {"event": {"op": "UPDATE", "data": {"old": ROW | {"title": "Old"}, "new": ROW}}},
    "with lists of its own": {"detail": ROW | {"links": [{"title": "Map", "url": "//a.example"}]}},
    "unions": {"after": {"db1.news.Value": {name: {"string": v} for name, v in ROW.items()}}},
    "typed attributes": {"dynamodb": {"NewImage": {name: {"S": v} for name, v in ROW.items()}}},
    "repost": {"id": "8", "content": "", "reblog": ROW, "card": {"title": "A", "url": "//b"}},
    "XML in a string": {"topic": "t", "payload": AS_RSS},
}


def articles_in(record, **paths):
    items = items_in_value(json.dumps(record).encode(), Mapper(paths))
    return [item.article if isinstance(item, Item) else item.error for item in items]


@pytest.mark.parametrize("record", WRAPPED.values(), ids=WRAPPED)
def test_a_wrapped_record_is_the_same_article_and_is_handed_on_whole(record, cli, saved):
    assert articles_in(record) == [ARTICLE]
    file = saved("feed.jsonl", json.dumps(record) + "\n")
    handed_on = json.loads(cli("scan", file, "--annotate").stdout)
    assert handed_on.pop("streamdedup")["title"] == EN.title
    assert articles_in(handed_on) == [ARTICLE]


def test_a_table_may_have_a_column_of_records(cli, saved):
    table = 'offset;payload\n1;"{}"\n'.format(WRITTEN.replace('"', '""'))
    [event] = cli("scan", saved("dump.csv", table)).events
    assert (event["id"], event["source"]) == ("7", "Bote")


@pytest.mark.parametrize(
    ("record", "path"),
    [
        ({"blob": json.dumps({"essay": EN.body})}, "blob.essay"),
        (
            {"a": b64encode(json.dumps({"b": [{"essay": EN.body}]}).encode()).decode()},
            "a.b.0.essay",
        ),
        ({"after": {"Value": {"essay": {"string": EN.body}}}}, "after.essay"),
        ({"after": {"Value": {"essay": {"string": EN.body}}}}, "after.Value.essay.string"),
        ({"payload": {"after": json.dumps({"essay": EN.body})}}, "essay"),
    ],
)
def test_a_path_leads_through_wrappers(record, path):
    assert articles_in(record, text=path) == [Article(id="in:0:0", text=EN.body)]


@pytest.mark.parametrize(
    "record",
    [
        {"left": ROW, "right": ROW | {"id": "8"}},
        {"id": 1, "user": {"title": "Editor", "description": EN.body}},
        {"status": "error", "message": EN.body},
        {"id": 1, "status": 404, "response": {"body": "Not found"}},
        {"op": "u", "before": ROW, "after": None},
    ],
)
def test_nothing_is_guessed_from_what_is_no_article_or_may_be_either(record):
    [error] = articles_in(record)
    assert (error.cause, "--field" in error.detail) == ("no-text", True)


@pytest.mark.parametrize("text", ["[1] is the first note", '{"cut', "eyJust a word", "[]", "<rss"])
def test_a_text_that_only_starts_like_a_record_stays_a_text(text):
    assert articles_in({"id": 1, "text": text}) == [Article(id=1, text=text)]


def test_the_source_of_an_event_is_no_outlet_but_that_of_a_wrapper_is():
    row = {"id": 1, "body": EN.body}
    events = [{"op": "c", "source": CONNECTOR, "after": row}, {"source": "Bote", "article": row}]
    events += [{"specversion": "1.0", "source": "/crawler", "data": row}]
    events += [{"op": "upsert", "source": "Bote", "article": row}]
    assert [article.source for article in articles_in(events)] == [None, "Bote", None, "Bote"]
    assert articles_in(events[0], source="source.table")[0].source == "articles"


def test_a_name_or_a_message_counts_only_in_a_record_like_an_article():
    link = {"url": ROW["url"], "date": "2026-03-01"}
    hit, person, logged = articles_in(
        [
            link | {"name": EN.title, "description": EN.body},
            link | {"name": "Night Desk", "text": EN.body},
            {"title": EN.title, "message": EN.body},
        ]
    )
    assert (hit.title, person.title, logged.text) == (EN.title, None, EN.body)


@pytest.mark.parametrize("zeros", [0, 3, 6, 9])
def test_a_time_may_be_counted_in_any_unit(zeros):
    assert as_iso("1772344800" + "0" * zeros) == "2026-03-01T06:00:00Z"


def test_a_date_may_be_counted_in_days():
    assert as_iso("20513") == "2026-03-01"


@pytest.mark.parametrize(
    ("element", "source"),
    [
        ('<n:Source xmlns:n="https://search.example/n">Post</n:Source>', "Post"),
        ('<dc:source xmlns:dc="http://purl.org/dc/elements/1.1/">A study</dc:source>', "Bote"),
        ('<n:source xmlns:n="urn:n">https://post.example/1</n:source>', "Bote"),
    ],
)
def test_a_search_feed_names_the_outlet_in_its_own_namespace(element, source):
    [item] = items_in_value(AS_RSS.replace("</item>", f"{element}</item>").encode())
    assert item.article.source == source


def test_strings_within_strings_end():
    record = ROW
    for _ in range(20):
        record = {"a": [[[[[{"b": b64encode(json.dumps(record).encode()).decode()}]]]]]}
    [error] = articles_in(record)
    assert isinstance(error, InvalidArticleError)


@pytest.mark.parametrize("labels", [{}, {"title": '{"en": "Night train"}'}])
@pytest.mark.parametrize("paths", [{}, {"text": "body"}])
def test_json_that_holds_no_article_stays_a_text(labels, paths):
    body = json.dumps({"ops": [{"insert": EN.body}]})
    assert articles_in({"id": 1, "body": body} | labels, **paths) == [
        Article(id=1, text=body, **labels)
    ]

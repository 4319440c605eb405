"""Kills, embargoes, versions and the roles of parts, as the agencies' formats write them."""

import json

import pytest

from tests.samples import DE
from tests.texts import EN, made_up_words

RIGHTS = "<rightsInfo><copyrightHolder><name>Bote AG</name></copyrightHolder></rightsInfo>"
STATUS_AS_URI = '<pubStatus uri="http://cv.iptc.org/newscodes/pubstatusg2/{}"/>'


def g2(meta="", rights=RIGHTS, text=DE.body, guid="g1"):
    return (
        f'<newsItem guid="{guid}" version="3">{rights}<itemMeta><provider qcode="nprov:BT"/>{meta}'
        f"</itemMeta><contentSet><inlineData>{text}</inlineData></contentSet></newsItem>"
    )


def nitf(attributes="", docdata="", text=DE.body, own_id="n1"):
    return (
        f'<nitf><head><docdata {attributes}><doc-id id-string="{own_id}"/>{docdata}'
        f"</docdata></head><body><body.content><p>{text}</p></body.content></body></nitf>"
    )


def newsml_1(*parts, management=""):
    components = "".join(
        f'<NewsComponent><Role FormalName="{role}"/><ContentItem><DataContent><html><body>'
        f"<p>{text}</p></body></html></DataContent></ContentItem></NewsComponent>"
        for role, text in parts
    )
    return (
        "<NewsML><NewsItem><NewsItemId>1</NewsItemId><RevisionId>3</RevisionId>"
        f"{management}<NewsComponent>{components}</NewsComponent></NewsItem></NewsML>"
    )


@pytest.fixture
def handed_on(cli, saved):
    return lambda document: json.loads(cli("scan", saved("a.xml", document), "--unique").stdout)


KILLS_N1 = 'management-doc-idref="n1" management-idref-status="canceled"'


@pytest.mark.parametrize(
    ("dispatch", "kill"),
    [
        (g2(), g2('<pubStatus qcode="stat:canceled"/>', rights="", text="")),
        (g2(), g2(STATUS_AS_URI.format("canceled"), text="")),
        (g2(rights=""), g2(STATUS_AS_URI.format("canceled"), rights="", text="")),
        (nitf(), nitf(f'management-status="usable" {KILLS_N1}', text="Kill it.", own_id="n2")),
        (nitf(), nitf('management-status="canceled" management-doc-idref="n1"', own_id="n2")),
    ],
    ids=[
        "g2 without rights",
        "g2 by uri",
        "g2 never with rights",
        "nitf advisory",
        "nitf canceled",
    ],
)
def test_a_kill_finds_its_dispatch(cli, saved, dispatch, kill):
    first, second = cli("scan", saved("a.xml", dispatch), saved("b.xml", kill)).events
    assert (second["reason"], second["story_id"]) == ("withdrawn", first["story_id"])


def test_a_story_that_replaces_another_kills_that_and_is_news_itself(cli, saved):
    text = " ".join(made_up_words("new", 150))
    replacement = nitf(f'management-status="usable" {KILLS_N1}', text=text, own_id="n2")
    events = cli("scan", saved("a.xml", nitf()), saved("b.xml", replacement)).events
    assert [(e["id"], e.get("reason")) for e in events] == [
        ("n1", None),
        ("n1", "withdrawn"),
        ("n2", None),
    ]


END = "2026-10-05T12:00:00Z"
WILL_CHANGE = (
    f'<Status FormalName="Embargoed"/><StatusWillChange><FutureStatus FormalName="Usable"/>'
    f"<DateAndTime>{END}</DateAndTime></StatusWillChange>"
)
RELEASE = f'<date.release norm="{END}"/>'


@pytest.mark.parametrize(
    ("document", "kept"),
    [
        (g2(f"<embargoed>{END}</embargoed>"), {"embargoed": END, "version": "3"}),
        (g2("<embargoed/>"), {"embargoed": "until further notice"}),
        (g2('<pubStatus qcode="stat:withheld"/>'), {"status": "stat:withheld", "embargoed": None}),
        (newsml_1(("Body", DE.body), management=WILL_CHANGE), {"embargoed": END, "version": "3"}),
        (nitf('management-status="embargoed"', RELEASE), {"embargoed": END, "status": "embargoed"}),
        (nitf("", f'<date.issue norm="2026-10-05T08:00:00Z"/>{RELEASE}'), {"embargoed": END}),
        (nitf("", f'<date.issue norm="{END}"/>{RELEASE}'), {"embargoed": None}),
        (nitf("", f'<date.issue norm="20261006T080000Z"/>{RELEASE}'), {"embargoed": None}),
    ],
)
def test_a_record_that_is_handed_on_keeps_what_restricts_it(handed_on, document, kept):
    record = handed_on(document)
    assert {name: record.get(name) for name in kept} == kept


def test_the_worker_hands_on_what_publish_read_with_its_embargo(rig, cli, saved):
    rig.start_worker()
    document = g2(f"<embargoed>{END}</embargoed>{STATUS_AS_URI.format('withheld')}")
    cli("publish", saved("a.xml", document), "--brokers", rig.brokers, "--input-topic", rig.input)
    [record] = [json.loads(each.value()) for each in rig.read(rig.unique, bool)]
    assert (record["embargoed"], record["version"]) == (END, "3")
    assert record["status"].endswith("withheld")


@pytest.mark.parametrize("role", ["Body", "Main Text", "", "Meldung"])
def test_newsml_1_gives_the_part_whose_role_is_the_text(handed_on, role):
    others = [("StyleSheet", EN.body * 2), ("HeadLine", DE.title), ("Contact", EN.body * 2)]
    record = handed_on(newsml_1(*others, *[("Caption", "Ein Bild")] * 12, (role, DE.body)))
    assert (record["title"], record["text"]) == (DE.title, f"<p>{DE.body}</p>")


def test_a_credit_line_is_never_the_text(cli, saved):
    parts = {"creditline": "BOTE", "caption": DE.body}
    ninjs = {"uri": "a", "descriptions": [{"role": r, "value": v} for r, v in parts.items()]}
    described = "".join(f'<description role="drol:{r}">{v}</description>' for r, v in parts.items())
    files = saved("a.json", json.dumps(ninjs)), saved("b.xml", f"<newsItem>{described}</newsItem>")
    events = cli("scan", saved("plain.txt", DE.body), *files).events
    assert [event.get("relation") for event in events] == [None, "identical", "identical"]

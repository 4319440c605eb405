"""How an article credits an agency, and where its byline is read from."""

import csv
import io
import json

import pytest

from streamdedup import Article
from streamdedup.wire.credit import credit_in
from tests.texts import EN, write_feed

NAMES = ["Coast Wire", "CW", "海岸社"]
# The story stands in place of the braces.
BY_KIND = {
    "byline": [
        "PORT AVERLY (Coast Wire) - {}",
        "Averly (CW). {}",
        "CW — {}",
        "By A. N. Other, Coast Wire\n{}",
        "By Staff Writer / Coast Wire\n{}",
        "{} (cw/Coast Wire/nxp)",
        "{} So sagen es die Grünen. AVP/CW/seb",
        "{} So steht es in der HAZ. AVP/CW",
        "{} Quelle: CW/Landagentur Hier können Sie mehr lesen.",
        "{}\n(avec CW)",
        "{}\nWith Coast Wire",
        "{} (CW/Averly Post)",
        "{}\nCoast Wire contributed to this report.",
        "{}\n© 2026 Coast Wire",
        "{}\n© Coast Wire. All rights reserved.",
        "Photo: Staff Photographer / CW\n{} (CW)",
        "Photo: Averly Post. By Coast Wire\n{}",
        "{}\n© CW-infocom, CW:261005-99-123456/2",
        "© The Coast Wire. All rights reserved.\n{}",
        "{}\n© Coast Wire\nSubscribe today.",
        "Port Averly/CW: {}",
        "CW - Video shows a flooded road. {}",
        "Text: CW, Foto: Bilderdienst\n{}",
        "Foto: Bilderdienst, Text: CW\n{}",
        "Text and photos: CW\n{}",
        "<figure><figcaption>CW</figcaption></figure><p>AVERLY (CW) - {}</p>",
        "<body><article><p>{}</p><footer>Source: CW</footer></article></body>",
        "海岸社北港10月5日电 {}",
    ],
    "text": [
        "{} The mayor told Coast Wire that she agreed.",
        "{} She told CW.",
        "{} Il a plu, a constaté un photographe de CW.",
        "{} CW photos showed a flooded street.",
        "{} It is a long story, as the mayor said to the Coastal Agency (CW) on Monday.",
        "Photo: Averly Post The mayor told CW that she agreed. {}",
        "{} The road is flooded, according to CW video footage.",
        "{} The mayor is seen in the video, CW reported.",
        "据海岸社报道，道路已经关闭。{}",
    ],
    "photo": [
        "Photo: Staff Photographer / Coast Wire\n{}",
        "Photo: the flooded coast road, Coast Wire\n{}",
        "{}\nPhoto: … / CW",
        "The road on Monday. (Photo by Staff Photographer / CW via Getty Images)\n{}",
        "The road on Monday. (CW Photo/Staff Photographer)\n{}",
        "The road on Monday. STAFF PHOTOGRAPHER/CW\n{}",
        "The road on Monday. COAST WIRE/Staff Photographer/File Photo\n{}",
        "Roads Office/Handout via CW\n{}",
        "Die Straße am Montag Bild: CW Die Straße ist gesperrt. {}",
        "Crédits photo : CW\n{}",
        "La route lundi. © CW\n{}",
        *(f"{label}CW\n{{}}" for label in ("Pic: ", "Photo - ", "Image source, ", "Bildquelle: ")),
        *(f"{label}CW\n{{}}" for label in ("Photo d'archives ", "picture alliance/", "STR/")),
        "The road on Monday. — CW pic\n{}",
        "Representative image (CW)\n{}",
        "CW/Stringer\n{}",
        "Фото: CW\n{}",
        "道路关闭。海岸社记者某某摄\n{}",
        "<figure><figcaption>The road.\n CW</figcaption></figure><p>{}</p>",
    ],
    "none": ["{}", "{} #CW @CW https://t.example/CW/1", "{} Coast Wireless said so."],
}


@pytest.mark.parametrize(
    ("kind", "form"), [(kind, form) for kind, forms in BY_KIND.items() for form in forms]
)
def test_the_words_around_a_name_decide_its_kind(kind, form):
    credit = credit_in(Article(text=form.format(EN.body)), NAMES, "Averly Post")
    assert credit.kind == kind
    assert any(name.lower() in credit.words.lower() for name in NAMES) == (kind != "none")
    assert len(credit.words) < 130


def test_only_a_byline_or_the_text_makes_a_use_credited(pickups):
    endings = {"byline": "(CW)", "text": "She told CW.", "photo": "Photo: Staff / CW", "none": ""}
    crawl = [Article(id=kind, text=f"{EN.body}\n{ending}") for kind, ending in endings.items()]
    rows = pickups([Article(text=EN.body, source="CW")], crawl, "--details")
    assert [(r["article_id"], r["credit"], r["credited"], r["credit_words"]) for r in rows] == [
        ("byline", "byline", "true", "(CW)"),
        ("none", "none", "false", ""),
        ("photo", "photo", "false", "Photo: Staff / CW"),
        ("text", "text", "true", "She told CW"),
    ]


def as_json(**fields):
    return "a.json", json.dumps({"id": "a", "text": EN.body} | fields)


def as_rss(part):
    namespaces = (
        'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:media="http://search.yahoo.com/mrss/"'
    )
    item = f"<item><description>{EN.body}</description>{part}</item>"
    return "a.rss", f"<rss {namespaces}><channel>{item}</channel></rss>"


def as_atom(of_feed, of_entry):
    return "a.atom", f"<feed>{of_feed}<entry>{of_entry}<content>{EN.body}</content></entry></feed>"


def as_page(head="", body=""):
    return (
        "a.html",
        f"<html><head>{head}</head><body><main><p>{EN.body}</p></main>{body}</body></html>",
    )


FILES = {
    "author": ("byline", as_json(Author="Coast Wire")),
    "credit beside author": ("byline", as_json(author="Staff Writer", credit="Coast Wire")),
    "list of objects": ("byline", as_json(authors=[{"name": "Staff"}, {"name": "Coast Wire"}])),
    "title of a byline": ("byline", as_json(bylines=[{"by": "Staff", "title": "Coast Wire"}])),
    "wrapped": ("byline", as_json(fields={"byline": "Staff Writer/Coast Wire"})),
    "ninjs": ("byline", as_json(by="Von Staff Writer, Coast Wire")),
    "picture's credit": ("photo", as_json(credit="Photo: Coast Wire")),
    "biography": ("none", as_json(author={"name": "Staff", "bio": "Once with Coast Wire"})),
    "table": ("byline", ("a.csv", f'Text;By Line\n"{EN.body}";Coast Wire\n')),
    "rss": ("byline", as_rss("<dc:creator>Staff</dc:creator><dc:creator>Coast Wire</dc:creator>")),
    "media rss": ("none", as_rss("<media:credit>Coast Wire</media:credit>")),
    "atom entry": ("byline", as_atom("", "<author><name>Coast Wire</name></author>")),
    "atom feed": ("byline", as_atom("<author><name>Coast Wire</name></author>", "")),
    "newsml-g2": (
        "byline",
        (
            "a.xml",
            f"<newsItem><creditline>Coast Wire</creditline>"
            f"<inlineData>{EN.body}</inlineData></newsItem>",
        ),
    ),
    "newsml 1": (
        "byline",
        (
            "a.xml",
            f"<NewsML><NewsItem><ByLine>Coast Wire</ByLine>"
            f"<DataContent>{EN.body}</DataContent></NewsItem></NewsML>",
        ),
    ),
    "nitf": (
        "byline",
        (
            "a.xml",
            f"<nitf><byline>By Staff <byttl>Coast Wire</byttl></byline>"
            f"<body.content>{EN.body}</body.content></nitf>",
        ),
    ),
    "meta tag": ("byline", as_page('<meta name="Author" content="Coast Wire">')),
    "linked data": ("byline", as_page('<script>{"author": [{"name": "Coast Wire"}]}</script>')),
    "byline's class": ("byline", as_page(body='<footer class="story-byline">Coast Wire</footer>')),
    "another article's": ("none", as_page(body='<aside><p class="byline">Coast Wire</p></aside>')),
    "caption": ("photo", as_page(body="<figure><figcaption>Coast Wire</figcaption></figure>")),
}


@pytest.mark.parametrize("name", FILES)
def test_a_byline_is_read_from_every_format(cli, saved, tmp_path, name):
    kind, file = FILES[name]
    wire = write_feed(tmp_path / "wire.jsonl", [Article(id="d", text=EN.body, source="Coast Wire")])
    table = cli("pickups", saved(*file), "--dispatches", wire, "--details").stdout
    assert [row["credit"] for row in csv.DictReader(io.StringIO(table))] == [kind]

"""Files that are within the limits on size, but shaped to cost the most. Each takes a count."""

import json


def record(**fields):
    return json.dumps(fields, ensure_ascii=False) + "\n"


def feed(inside, before=""):
    item = f"<item><title>Ferry news of the day</title>{inside}</item>"
    return f'{before}<rss version="2.0"><channel><title>Post</title>{item}</channel></rss>'


def numbered(template, count):
    return "".join([template.format(n) for n in range(count)])


def root_tags(name, count):
    return "".join(f"<{name} {numbered(f'a{n}_{{}} ', 100)}>x" for n in range(count // 100))


def entity(count):
    return feed(
        f"<description>{'&e; ' * count}</description>",
        f'<!DOCTYPE rss [<!ENTITY e "{"word " * count}">]>',
    )


SHAPES = {
    "body tags.html": lambda n: root_tags("body", n),
    "html tags.html": lambda n: root_tags("html", n),
    "attributes.html": lambda n: f"<p {numbered('a{} ', 1900)}>x</p>" * (n // 1900 + 1),
    "open comments.html": lambda n: "<p>x</p>" + "<!--" * n,
    "open scripts.html": lambda n: "<p>x</p>" + "<script " * n,
    "table cells.html": lambda n: "<body><table>" + "<td>x" * n,
    "text outside cells.html": lambda n: "<body><table>" + "x<tr>" * n,
    "meta tags.html": lambda n: "<html>" + numbered("<meta name={} content=x>", n) + "word",
    "hidden paragraphs.html": lambda n: "<body><div class=share>" + "<p>x</p>" * (n // 2),
    "links.html": lambda n: "<body>" + numbered("<a href={}>word ", n),
    "marks.jsonl": lambda n: record(text="a" + "\u0f73" * n, title="b" + "\u0f73" * n),
    "accents.jsonl": lambda n: record(text="a" + "\u0301\u0316" * n),
    "voicing marks.jsonl": lambda n: record(text="ｶ" + "\uff9e\u0301" * n),
    "ligatures.jsonl": lambda n: record(text="\ufdfa" * n),
    "ampersands.jsonl": lambda n: record(text="&a" * n, title="&#1" * n),
    "one word.jsonl": lambda n: record(text="a" * n),
    "one figure.jsonl": lambda n: record(text="1," * n),
    "ideographs.jsonl": lambda n: record(text="丂丄" * n),
    "short lines.jsonl": lambda n: record(text="By A\n" * n),
    "empty objects.jsonl": lambda n: "[" + "{}," * n + "{}]",
    "numbers.json": lambda n: "[" + "0," * n + "0]",
    "bad lines.jsonl": lambda n: "{}\n" * n,
    "blank lines.jsonl": lambda n: record(text="a b c") + "\n" * n,
    "fields.jsonl": lambda n: "{" + numbered('"f{}":0,', n) + '"text":"a b c"}',
    "nested fields.jsonl": lambda n: '{"source":{' + numbered('"f{}":0,', n) + '"a":0},"text":"x"}',
    "parts.jsonl": lambda n: record(text=["a"] * n),
    "blank lines.rss": lambda n: feed("\n" * n),
    "categories.rss": lambda n: feed(numbered("<category>{}</category>", n)),
    "elements.rss": lambda n: feed(f"<description>{'<i/>' * n}</description>"),
    "attributes.rss": lambda n: feed("<x " + numbered('a{}="" ', n) + "/>"),
    "namespaces.rss": lambda n: feed("<x " + numbered('xmlns:a{0}="u{0}" ', n) + "/>"),
    "ampersands.rss": lambda n: feed(f"<description>{'& ' * n}</description>"),
    "open tags.rss": lambda n: feed("<b>" * n),
    "open sections.rss": lambda n: feed("<![CDATA[<!--" * n + "</item><item>"),
    "stray ends.rss": lambda n: feed("</p></item> " * n),
    "entities.rss": entity,
    "lists.json": lambda n: "{" + numbered('"l{}":[{{"a":0}}],', n) + '"z":[]}',
    "empty columns.json": lambda n: json.dumps({"title": [None] * n, "text": [None] * n}),
    "figures in a body.jsonl": lambda n: record(summary="a b c", text="<figure " * n),
    "separators.jsonl": lambda n: record(title="a - " * n, url="https://a.example/?" + "a&" * n),
    "comments.xml": lambda n: "<!-- -->" * n + feed(""),
    "seams.xml": lambda n: "<nitf></nitf>" * n,
    "paragraphs.nitf": lambda n: (
        f"<nitf><body><body.content>{'<p>a</p>' * n}</body.content></body></nitf>"
    ),
    "empty bodies.newsml": lambda n: (
        f"<NewsML><NewsItem>{('<body>' * 200 + '</body>' * 200) * (n // 200)}</NewsItem></NewsML>"
    ),
    "roles.newsml": lambda n: (
        "<NewsML><NewsItem>"
        + '<Role FormalName="a"/><DataContent>word</DataContent>' * (n // 2)
        + "</NewsItem></NewsML>"
    ),
    "empty items.newsml": lambda n: f"<newsMessage>{'<newsItem/>' * n}</newsMessage>",
    "records.warc": lambda n: (
        "WARC/1.0\r\nWARC-Type: request\r\nContent-Length: 0\r\n\r\n\r\n\r\n" * n
    ),
    "headers.warc": lambda n: (
        "WARC/1.0\r\n" + numbered("A{}: b\r\n", n) + "Content-Length: 0\r\n\r\n"
    ),
    "columns.csv": lambda n: "text" + numbered(",c{}", n) + "\na b c\n",
    "blank rows.csv": lambda n: "id,text\n" + ",\n" * n + "1,a b c\n",
    "quotes.csv": lambda n: "id,text\n" + '1,"a"b\n' * n,
    "open quotes.tsv": lambda n: "id\ttext\n" + '"a\t\t\t"",\n' * n,
}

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
    "entities.rss": entity,
    "columns.csv": lambda n: "text" + numbered(",c{}", n) + "\na b c\n",
    "blank rows.csv": lambda n: "id,text\n" + ",\n" * n + "1,a b c\n",
    "quotes.csv": lambda n: "id,text\n" + '1,"a"b\n' * n,
    "open quotes.tsv": lambda n: "id\ttext\n" + '"a\t\t\t"",\n' * n,
}

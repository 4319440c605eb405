"""A news site on loopback, whose feed has only teasers of its pages."""

from html import escape

from tests.rig.web import Site

_PAGE = """<!doctype html><html><head><title>{title} | The paper</title>{head}</head><body>
<nav><a href="/">Home</a> <a href="/sport">Sport</a> <a href="/subscribe">Subscribe</a></nav>
<main><article><h1>{title}</h1>{body}</article>
<p>We use cookies to count our readers. By going on, you accept that.</p></main>
<aside class="related"><a href="/1">Ten beaches</a> <span class="byline">By a guest</span></aside>
<footer>All rights reserved. <a href="/contact">Contact</a></footer></body></html>"""


def html_of(article, head=""):
    if article.published:
        head += f'<meta property="article:published_time" content="{article.published}">'
    byline = f'<p class="byline">{escape(article.byline)}</p>' if article.byline else ""
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in article.text.splitlines())
    return _PAGE.format(title=escape(article.title or ""), head=head, body=byline + paragraphs)


def rss_of(name, articles_by_url, characters=160):
    items = (
        f"<item><title>{escape(a.title or '')}</title><link>{escape(url)}</link>"
        f"<guid>{escape(a.id)}</guid><description>{escape(a.text[:characters])}</description></item>"
        for url, a in articles_by_url.items()
    )
    return f"<rss><channel><title>{name}</title>{''.join(items)}</channel></rss>"


class Outlet(Site):
    """Serves the nth article at /news/n, and their teasers at `feed`."""

    def __init__(self, name, articles, host="127.0.0.1"):
        super().__init__({}, host)
        self.name, self.feed, self._listed = name, f"{self.url}/feed", {}
        self.add(*articles)

    def add(self, *articles):
        for article in articles:
            self.pages[path := f"/news/{len(self._listed)}"] = html_of(article)
            self._listed[self.url + path] = article
        self.pages["/feed"] = rss_of(self.name, self._listed)

    def asked(self, start="/news"):
        return [path for path, _ in self.requests if path.startswith(start)]

"""A password that is typed in the wrong place is neither shown nor made a file's name."""

import pytest

from streamdedup.model.logins import url_to_show
from tests.rig.servers import free_port
from tests.texts import EXAMPLE_FEED

SCAN, PUBLISH = ("scan", EXAMPLE_FEED), ("publish", EXAMPLE_FEED)


@pytest.mark.parametrize(
    ("command", "typed", "status"),
    [
        (("scan",), "htp://desk:s3cret@{}/feed", 2),
        (("scan",), "http:/desk:it's s3cret@{}/feed", 2),
        (("scan",), "desk:s3cret@{}/feed", 2),
        (("scan",), "{}/feed?k=s3cret", 2),
        (("scan",), "http://desk:s3cret/s3cret@{}/feed", 1),
        (("scan",), "http://desk:s3cret?@{}/feed", 1),
        (("scan",), "http://{}/feed&key=s3cret", 1),
        ((*SCAN, "--store"), "redis://{},password=s3cret", 2),
        ((*SCAN, "--store"), "redis://{}/0;password=s3cret", 2),
        ((*SCAN, "--reference"), "{},password=s3cret", 2),
        ((*SCAN, "--store-password-file"), "s3cret", 2),
        ((*SCAN, "--rules"), "http://desk:s3cret@{}/rules.toml", 2),
        ((*SCAN, "--config"), "http://desk:s3cret@{}/c.toml", 2),
        (("copy", "--to", "new.db", "--from"), "{},password=s3cret", 2),
        (("stats",), "redis://:s3cret@{}", 2),
        ((*PUBLISH, "--brokers"), "kafka://desk:s3cret@{}", 2),
        ((*PUBLISH, "--brokers"), "{},password=s3cret", 2),
        ((*PUBLISH, "--brokers"), "desk:s3cret", 2),
    ],
)
def test_a_misplaced_password_is_not_shown(cli, tmp_path, monkeypatch, command, typed, status):
    monkeypatch.chdir(tmp_path)
    result = cli(*command, typed.format(f"127.0.0.1:{free_port()}"), status=status)
    assert "s3cret" not in result.output
    assert not list(tmp_path.iterdir())


def test_nor_is_one_from_a_variable_a_config_file_or_a_list(cli, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store, url = "127.0.0.1:1,password=s3cret", "htp:/desk:s3cret@127.0.0.1:1"
    outlines = f'<outline xmlUrl="{url}"/><outline type="include" url="{url}/more"/>'
    results = [
        cli(*SCAN, env={"STREAMDEDUP_STORE": store}, status=2),
        cli(*SCAN, "--config", saved("c.toml", f'store = "{store}"'), status=2),
        cli("scan", saved("a.opml", f"<opml><body>{outlines}</body></opml>"), status=1),
    ]
    assert "s3cret" not in str([*(each.output for each in results), *tmp_path.iterdir()])


@pytest.mark.parametrize("name", ["seen", "seen-10:30.db", "desk@work.sqlite", "./a:1,b=2"])
def test_an_odd_name_of_a_file_is_still_one(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    cli(*SCAN, "--store", name)
    assert (tmp_path / name).is_file()


@pytest.mark.parametrize("url", ["https://post.example/@desk.rss", "redis+cluster://a:1,[::1]:2/0"])
def test_a_url_without_a_secret_is_shown_whole(url):
    assert url_to_show(url) == url

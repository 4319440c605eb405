"""Headlines that are the same but for a word or two: opposites, other places, parts of a series."""

from dataclasses import replace

import pytest

from streamdedup import Article
from tests.test_verdicts import either_order, story_count, with_any_labels
from tests.texts import EN, TEXTS

OPPOSITES = {
    "not": "Harbour pilot found [|not ]liable for the collision at the north quay",
    "over": "New bridge comes in [over|under] budget after eighteen months of work",
    "for": "Island council votes [for|against] the plan to close the village school",
    "prefix": "Ferry company [increases|decreases] its winter fares on all island routes",
    "same start": "County court [approves|appeals] the order to clear the old boat yard",
    "first word": "[|No ]evidence of fraud found in the harbour board's accounts",
    "winner": "[Marsby beat Averly|Averly beat Marsby] on penalties in the county final",
    "last word": "Der Stadtrat genehmigt den Neubau der Hafenbrücke [|nicht]",
    "es": "El ayuntamiento [|no ]cerrará el puerto durante las obras del puente",
    "cs": "Městská rada [schválila|neschválila] stavbu nového mostu přes přístav",
    "tr": "Belediye meclisi yeni liman köprüsü projesini bugün [onayladı|onaylamadı]",
    "tr, a single letter": "Yeni feribot bu hafta sonu Averly limanına [geliyor|gelmiyor]",
    "fi": "Kaupunki [sulkee|ei sulje] vanhaa satamasiltaa korjaustöiden ajaksi",
    "ru": "Городской совет [|не ]одобрил строительство нового моста через гавань",
    "hi": "नगर परिषद बंदरगाह पर नए पुल के निर्माण को मंजूरी [|नहीं ]देगी",
    "ar": "مجلس المدينة [|لن ]يغلق جسر الميناء القديم خلال أعمال الصيانة",
    "zh": "市议会[|未]批准在港口新建跨海大桥的计划",
    "zh winner": "[临港队战胜青河队|青河队战胜临港队]晋级全省联赛决赛",
    "ja": "市議会が港の新しい橋の建設計画を承認[する|しない]方針",
    "ko": "시의회, 항구 새 다리 건설 계획 [승인|불승인] 결정 내렸다",
    "th": "สภาเมือง[|ไม่]อนุมัติแผนก่อสร้างสะพานแห่งใหม่ที่ท่าเรือ",
}
BLURB = (
    "Our reporter spent a year with the crews of the island ferries, and asked what keeps them at "
    "sea in every weather. Follow the series here, and write to us with your own memories of it."
)
WARNING = (
    "The coastguard has issued a flood warning for {place}. The evening tide is expected to top "
    "the sea wall, and low roads may be closed at short notice. Move cars away from the quay."
)


def both_forms(pattern):
    """Gives `a[b|c]d` as `abd` and as `acd`."""
    start, rest = pattern.split("[")
    choices, end = rest.split("]")
    return [f"{start}{choice}{end}".strip() for choice in choices.split("|")]


@with_any_labels
@either_order
@pytest.mark.parametrize("pattern", OPPOSITES.values(), ids=OPPOSITES)
def test_opposite_headlines_are_distinct(pattern, order, sources):
    articles = [Article(title=title) for title in both_forms(pattern)]
    assert story_count(*order(articles), sources=sources) == 2


@pytest.mark.parametrize("pattern", OPPOSITES.values(), ids=OPPOSITES)
@pytest.mark.parametrize("summaries", ["their own", "only one", "the headline again"])
def test_summaries_do_not_join_opposite_headlines(pattern, summaries):
    titles = both_forms(pattern)
    texts = {
        "their own": [EN.other[0], EN.third[0]],
        "only one": [EN.other[0], None],
        "the headline again": [f"{title}. {EN.story[1]}" for title in titles],
    }[summaries]
    assert story_count(*(Article(title=t, text=x) for t, x in zip(titles, texts, strict=True))) == 2


@with_any_labels
@pytest.mark.parametrize("kind", ["not", "over", "winner", "last word", "ru", "zh", "zh winner"])
def test_the_same_summary_does_not_join_a_headline_to_its_denial(kind, sources):
    articles = (Article(title=title, text=EN.story[1]) for title in both_forms(OPPOSITES[kind]))
    assert story_count(*articles, sources=sources) == 2


def test_a_full_report_that_is_reversed_in_its_headline_and_its_text_is_distinct():
    titles = both_forms(OPPOSITES["not"])
    assert story_count(*(Article(title=t, text=f"{t}. {EN.body}") for t in titles)) == 2


@pytest.mark.parametrize(
    "pattern",
    [
        "Island ferry to be built by a [US|U.S.] yard, the harbour board says",
        "Island ferry terminal to get a visitor [centre|center] and a covered walkway",
        "Island ferry terminal gets a covered [walkway|walkwway] for waiting passengers",
    ],
)
def test_another_spelling_is_no_edit(pattern):
    articles = (Article(title=t, text=f"{t}. {EN.story[1]}") for t in both_forms(pattern))
    assert story_count(*articles, sources="ab") == 1


def test_a_revision_under_the_same_id_may_reverse_its_headline():
    titles = both_forms(OPPOSITES["not"])
    assert story_count(*(Article(id=7, source="a", title=t, text=EN.body) for t in titles)) == 1


@pytest.mark.parametrize("evidence", [{"text": EN.body}, {"url": "https://averly.example/48213"}])
def test_the_same_text_or_address_shows_a_changed_headline_to_be_a_correction(evidence):
    titles = both_forms("Harbour bridge [reopens|opens again] after eighteen months of repairs")
    assert story_count(*(Article(title=title, **evidence) for title in titles)) == 1


@with_any_labels
@pytest.mark.parametrize("advice", ["", EN.body], ids=["short", "long"])
@pytest.mark.parametrize("case", [str, str.upper, str.title])
def test_the_same_notice_for_another_place_is_distinct(advice, case, sources):
    notices = [
        Article(
            title=case(f"Flood warning in force from 6 pm on Monday until midnight for {place}"),
            text=f"{WARNING.format(place=place)} {advice}",
        )
        for place in ("Lenn Island", "Norvane Island")
    ]
    assert story_count(*notices, sources=sources) == 2
    assert story_count(notices[0], replace(notices[0], text=f"{notices[0].text} Stay safe.")) == 1


@pytest.mark.parametrize(
    ("pattern", "blurb"),
    [
        ("A year at sea with the crews of the island ferries, part [one|two]", BLURB),
        ("A year at sea with the crews of the island ferries - Part [One|Two]", BLURB),
        ("A Year At Sea With The Crews Of The Island Ferries (Part [II|III])", BLURB),
        ("Part [one|two]: A year at sea with the crews of the island ferries", BLURB),
        ("A year at sea with the crews of the island ferries - Part [One|Two]", f"{BLURB} " * 2),
        ("A year at sea with the crews of the island ferries - Part [One|Two]", None),
        ("A year at sea with the crews of the island ferries[| (part 2)]", BLURB),
        ("A year at sea with the island ferries, part [1: The cooks|2: The pilots]", BLURB),
        ("跨海大桥建设十年回顾与未来展望（[上|下]）", TEXTS["zh"].footer),
        ("跨海大桥建设十年回顾与未来展望｜连载之[一|二]", TEXTS["zh"].footer),
    ],
    ids=range(10),
)
def test_the_parts_of_a_series_are_distinct(pattern, blurb):
    parts = [Article(title=title, text=blurb) for title in both_forms(pattern)]
    assert story_count(*parts, sources="aa") == 2


@pytest.mark.parametrize(
    "pattern",
    [
        "[Marsby beat Averly to reach the|Averly beat Marsby to reach] county final",
        "Harbour pilot found [liable for the collision|not liable for the collision at the quay]",
    ],
)
def test_a_further_change_does_not_hide_an_opposite(pattern):
    assert story_count(*(Article(title=title) for title in both_forms(pattern))) == 2


def test_notices_that_share_a_status_page_are_distinct():
    url = "https://transit.example/alerts?area=east-shore-lines-2"
    first = Article(title="Delays on the Lenn tram line", text="A tree has fallen on the wires.")
    second = Article(title="Delays on the Quay tram line", text="Drivers are on strike until noon.")
    assert story_count(replace(first, url=url), replace(second, url=url)) == 2
    warnings = [
        Article(title=f"Flood warning for {place}", text=WARNING.format(place=place), url=url)
        for place in ("Lenn", "Norvane", "Keldrum")
    ]
    assert story_count(*warnings) == 3

"""The parsers: addresses, summaries, quizzes, indexes and pages that hold no content."""

import json
import re
from contextlib import suppress
from html import escape, unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.records import Drops, Place
from scraping.crawling import CrawlSettings
from scraping.crawling.spider import Scope
from scraping.pages.addresses import Address, address_of, resolve
from scraping.pages.crawl_folder import PageError
from scraping.pages.guides import quizzes_of
from scraping.pages.parsing import MAX_PAGE_BYTES, Document, entries_of, parse_page
from scraping.pages.source import read_pages
from tests.scraping import guide_site
from tests.scraping.guide_site import AD, GENERATIONS, PROMOTION, PULL_QUOTE, html, index, links, page, quiz
from tests.support import QUESTIONS

FIRST = "/lit/lamp/section1/"
MOCKING = "/lit/mocking/section1.rhtml"


def parsed(text, path=FIRST):
    data = text.encode() if isinstance(text, str) else text
    return parse_page(Document(data), address_of(path), Place("test", path))


def joined(pages):
    drops = Drops()
    return quizzes_of([parsed(text, path) for path, text in pages.items()], drops), drops.counts()


def summary(*bodies, year=2019):
    paths = [FIRST, *(f"{FIRST}page/{number}/" for number in range(2, len(bodies) + 1))]
    quizzes, _ = joined({path: page(body, year=year) for path, body in zip(paths, bodies, strict=True)})
    return [paragraph for each in quizzes for paragraph in each.paragraphs]


def outline(*lines):
    """A line with a full stop is a paragraph, and any other a heading."""
    return "".join(f"<p>{line}</p>" if line.endswith(".") else f"<h4>{line}</h4>" for line in lines)


@pytest.mark.parametrize(
    ("location", "key"),
    [
        ("http://host/lit/3musk/section2.rhtml", "lit/3musk/section2/1"),
        ("host/short-stories/lamp/section2/page/3/index.html", "short-stories/lamp/section2/3"),
        ("host/lit/lamp/section2.rhtml?quickquiz_id=7", "lit/lamp/?7"),
        ("host/lit/lamp/section2.rhtml@quickquiz_id=7.html", "lit/lamp/?7"),
        ("host/lit/lamp/themes/index.html%3Fquickquiz_id=7", "lit/lamp/?7"),
        ("/web/20190801000000id_/https:/host/drama/lamp/quiz/#top", "drama/lamp/quiz/1"),
        ("/lit/index_a.html", "lit//index_a/1"),
        ("/nofear/shakespeare/lamp/", None),
        ("/help/", None),
    ],
)
def test_every_spelling_of_an_address_names_the_same_page(location, key):
    assert getattr(address_of(location), "key", None) == key


def test_a_link_that_an_archive_did_not_rewrite_stays_in_the_archive():
    copy = "http://archive.test/web/2019/https://site.test"
    for link in ["../section2/", "/lit/lamp/section2/", "https://site.test/lit/lamp/section2/#top"]:
        assert resolve(copy + FIRST, link) == f"{copy}/lit/lamp/section2/"


@pytest.mark.parametrize(
    "lines",
    [
        ["Kept 1.", "Kept 2."],
        ["A note.", "Summary", "Kept 1.", "Overall Analysis", "Lost."],
        ["Summary: Chapter 2", "Kept 1.", "analysis", "Lost.", "Summary—Chapter 9: The Oar", "Kept 2."],
        ["Chapter IV", "Kept 1.", "Analyis", "Lost.", "Chapter V", "Kept 2.", "Commentary", "Lost."],
        ["Summary", "Kept 1.", "Analysis: Chapters 1–2", "Lost.", "The sea as a symbol", "Lost."],
        ["Chapter 1", "Kept 1.", "Chapter 2", "Kept 2.", "Analysis", "Chapter 1", "Lost."],
        ["Commentary", "Kept 1.", "Kept 2."],
        ["Kept 1.", "Commentary", "Lost."],
        ["Kept 1.", "<b>Analysis:</b> Lost.", "Lost."],
        ["Kept 1.", "Read more about the lamp.", "See Important Quotations Explained.", "Kept 2."],
    ],
)
@pytest.mark.parametrize("year", GENERATIONS)
def test_only_the_summary_is_kept_wherever_the_pages_break(lines, year):
    kept = [line for line in lines if line.startswith("Kept")]
    assert summary(outline(*lines), year=year) == kept
    for cut in range(lines.index(kept[0]) + 1, len(lines)):
        assert summary(outline(*lines[:cut]), outline(*lines[cut:]), year=year) == kept


@pytest.mark.parametrize(
    "body",
    [
        "<p>Mara\nlights <i>the</i>\n<span>old</span> oil-\nlamp.</p>",
        "<p>Mara lights<br>the o<b>ld</b>&nbsp;oil-lamp.<!-- note --></p>",
        f"{PULL_QUOTE}<p>Mara lights the {AD} old oil-lamp.</p>{PROMOTION}",
        '<p>Mara lights the <a href="/lamp">old oil-lamp</a>. <a href="/x">Read a translation of Act 1</a></p>',
        "<div><p>Mara lights the old oil-lamp.</p></div><div>Page 1 of 2</div><style>p {}</style>",
    ],
)
def test_a_paragraph_has_no_glued_words_and_no_clutter(body):
    assert summary(body) == ["Mara lights the old oil-lamp."]


@given(st.lists(st.tuples(st.text("abé<&’", min_size=1), st.sampled_from([" ", "\n", "\r\n  ", "<br>", " <i></i>"]))))
def test_any_wrapping_gives_the_same_words(words):
    body = "<p>So " + "".join(f"<em>{escape(word)}</em>{gap}" for word, gap in words) + "it ends.</p>"
    assert summary(body) == [" ".join(["So", *(word for word, _ in words), "it ends."])]


@given(st.data())
def test_a_damaged_page_is_parsed_or_named(data):
    whole = page(outline("Summary", "Kept."), after=quiz(QUESTIONS) + links("http://[", "page/2/")).encode()
    start, end = sorted(data.draw(st.integers(0, len(whole))) for _ in range(2))
    with suppress(PageError):
        result = parsed(whole[:start] + data.draw(st.binary(max_size=20)) + whole[end:])
        assert all(each.paragraphs or each.questions for each in quizzes_of([result], Drops()))


@given(st.text() | st.text("/lit?=%#[:.section12").map("http://host/lit/{}".format))
def test_any_text_is_an_address_or_not(text):
    assert isinstance(address_of(resolve("http://host/lit/", text) or text), Address | None)


def test_mojibake_is_repaired():
    assert summary("<p>Maraâ€™s cafÃ© is shut.</p><p>It’s “late”.</p>") == ["Mara’s café is shut.", "It’s “late”."]


def test_text_after_a_missing_page_is_not_trusted_until_a_summary_heading():
    third = page(outline("Perhaps analysis.", "Summary", "Kept 2."), after=links(f"{FIRST}page/4/"))
    quizzes, drops = joined({FIRST: page(outline("Kept 1.")), f"{FIRST}page/3/": third})
    assert quizzes[0].paragraphs == ("Kept 1.", "Kept 2.")
    assert drops == {"page": {"missing from its section": 2}, "paragraph": {"follows a missing page": 1}}


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("Genealogy", outline("Mara is Tom's aunt."), "not a summary of chapters"),
        ("Chapter 1", outline("Analysis", "It is a symbol."), "no summary"),
    ],
)
def test_a_section_without_a_summary_is_counted(name, body, reason):
    quizzes, drops = joined({FIRST: page(body, name)})
    assert not quizzes and drops["section"] == {reason: 1}


@pytest.mark.parametrize("year", GENERATIONS)
def test_a_question_loses_its_number_and_nothing_else(year):
    items = [
        {"question": "1805 brings ___ to the rock.", "answers": ["A <storm>", "All of the above"], "label": 1},
        {"question": "2 of 3 boats sink.", "answers": ["True", "False"], "label": 0},
        {"question": "Who knows?", "answers": ["Mara", "Tobias"], "label": None},
    ]
    found = parsed(quiz(items, year=year), f"{FIRST}?quickquiz_id=1").questions
    assert [{"question": each.text, "answers": list(each.options), "label": each.label} for each in found] == items


def test_each_quiz_joins_its_own_section_or_none():
    def asking(text, name):
        return quiz([QUESTIONS[0] | {"question": text}], name)

    quizzes, _ = joined(
        {
            FIRST: page(outline("One."), "Chapters 1–3", after=links("/quick_quizzes/detail/5")),
            "/lit/lamp/section2/": page(outline("Two."), "Chapters 4–6"),
            f"{FIRST}?quickquiz_id=1": asking("By address?", "Quick Quiz"),
            f"{FIRST}?quickquiz_id=2": asking("By name?", "Chapters 4-6 Quiz"),
            f"{FIRST}?quickquiz_id=3": asking("Renumbered?", "Chapters 7-9"),
            "/lit/lamp/themes/?quickquiz_id=4": asking("Themes?", "Themes"),
            "/quick_quizzes/detail/5": quiz([QUESTIONS[0] | {"question": "By link?"}], "", title="", author=""),
            "/lit/lamp/quiz/": asking("Whole book?", "Full Book Quiz"),
        }
    )
    assert {question.text: (each.section, each.paragraphs) for each in quizzes for question in each.questions} == {
        "By address?": ("Chapters 1–3", ("One.",)),
        "By link?": ("Chapters 1–3", ("One.",)),
        "By name?": ("Chapters 4–6", ("Two.",)),
        "Renumbered?": ("Chapters 7-9", ()),
        "Themes?": ("", ()),
        "Whole book?": ("", ()),
    }


@pytest.mark.parametrize("year", GENERATIONS)
def test_an_index_gives_each_guide_its_own_author(year):
    entries = [("/lit/a/", "Ash & Oak", "Byron Lee"), ("/lit/b/", "The Lay", ""), ("/drama/c/", "Cid", "Ada Quill")]
    assert [(each.link, each.title, each.author) for each in parsed(index(entries, year), "/lit/").entries] == entries


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (guide_site.DENIED, "refusal"),
        (guide_site.BROKEN, "error page"),
        (page("<p>Try again.</p>", "read ECONNRESET"), "error page"),
        (html("<h1>404: Page Not Found</h1>"), "not found"),
        (page("<p>Mara lights the lamp.</p><p>Start a free trial to keep reading.</p>"), "paywall"),
        (guide_site.STRANGE, "unknown layout"),
        (page(AD), "unknown layout"),
        (page("<p>Mara lights the lamp.</p>")[:-30], "cut short"),
        (page("<div>" * 5000 + "Deep."), "nested too deeply"),
        (b" " * (MAX_PAGE_BYTES + 1), "past the size limit"),
        (b"\x89PNG\0\0\0\r", "empty or not text"),
        (b"", "empty or not text"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_page_without_content_is_named(text, reason):
    with pytest.raises(PageError, match=reason):
        parsed(text)


def test_a_story_about_a_refusal_or_a_hidden_offer_is_no_problem():
    offer = '<div hidden><div class="paywall">Subscribe to keep reading.</div></div>'
    text = page(outline("Access Denied", "Something bad happened. Sorry, says Mara."), after=offer)
    assert joined({FIRST: text})[0][0].paragraphs == ("Something bad happened. Sorry, says Mara.",)


def test_the_real_2012_page_gives_its_summary_exactly(real_data):
    path = real_data / "pages" / "2012_mocking_section1.html"
    between = path.read_text(errors="replace").partition("<h4>Summary</h4>")[2].partition("<h4>Analysis</h4>")[0]
    expected = [" ".join(unescape(re.sub("<.*?>", "", p)).split()) for p in re.findall("(?s)<p>(.*?)</p>", between)]
    (section,) = read_pages([path])[0].quizzes
    assert (section.title, section.author) == ("To Kill a Mockingbird", "Harper Lee")
    assert section.section == "Part One, Chapter 1"
    assert list(section.paragraphs) == expected and len(expected) == 5


def test_the_real_2019_index_agrees_with_another_scraper(real_data):
    theirs = map(json.loads, (real_data / "pages" / "2019_lit_index.expected.jsonl").read_text().splitlines())
    expected = [(row["title"], "".join(row["author"]).removeprefix("By:").split(), row["link"]) for row in theirs]
    ours = parsed((real_data / "pages" / "2019_lit_index.html").read_bytes(), "/lit/").entries
    assert [(each.title, each.author.split(), each.link) for each in ours] == expected and len(ours) == 588


@pytest.mark.parametrize(
    ("name", "path", "count"), [("2019_lit_index.html", "/lit/", 1), ("2012_mocking_section1.html", MOCKING, 18)]
)
def test_the_links_that_a_crawl_would_take_from_the_real_pages(name, path, count, real_data):
    url, document = f"http://www.sparknotes.com{path}", Document((real_data / "pages" / name).read_bytes())
    scope = Scope(CrawlSettings(address=url, guides=("To Kill a Mockingbird",)))
    found = list(scope.new_links(url, address_of(url), document.root.xpath("//a/@href"), entries_of(document)))
    assert len(found) == count and all("/lit/mocking/" in link or "/quick_quizzes/" in link for link in found)


def test_the_real_refusal_is_recognised(real_data):
    with pytest.raises(PageError, match="refusal"):
        parsed((real_data / "pages" / "access_denied.html").read_bytes())

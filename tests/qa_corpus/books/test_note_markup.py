import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_corpus.books.chapters import chapters_of
from qa_corpus.books.formats import read_book
from tests.qa_corpus.books.ebooks import epub, page
from tests.support import write

PROSE = "<p>The tide came over the flats, and the carts waited at the causeway until the bell rang.</p>" * 8
MARKS = [
    '<a href="{}#n1" id="r1"><sup>1</sup></a>',
    '<sup><a href="{}#n1" id="r1">1</a></sup>',
    '<sup>[<a href="{}#n1" id="r1">1</a>]</sup>',
    '<sup><a href="{0}#n1" id="r1">1</a>, <a href="{0}#n1">2</a></sup>',
    '[<a href="{}#n1" id="r1">1</a>]',
    '<a href="{}#n1" id="r1">†</a>',
    '<a href="{}#n1" id="r1">¹</a>',
    '<a href="{}#n1" id="r1" epub:type="noteref">1</a>',
    '<a href="{}#n1" id="r1" role="doc-noteref">note 1</a>',
    '<a id="r1"></a><a href="{}#n1" class="fnanchor pginternal">[A]</a>',
    '<span class="footnote-ref"><a href="{}#n1" id="r1">1</a></span>',
    '<a href="{}#n1" name="r1"><span class="MsoFootnoteReference">[1]</span></a>',
    '<span style="vertical-align: super"><a href="{}#n1" id="r1">a</a></span>',
]
NOTES = [
    '<aside epub:type="footnote" id="n1"><p>Wages.</p><p>More.</p></aside>',
    '<section role="doc-endnotes"><h2>Endnotes</h2>'
    '<ol><li id="n1"><p>Wages. <a href="{}#r1">↩</a></p></li></ol></section>',
    '<div class="footnotes"><h3>FOOTNOTES:</h3>'
    '<div class="footnote"><p><a id="n1"></a><a href="{}#r1">[1]</a> Wages.</p></div></div>',
    '<h2>Notes</h2><p class="calibre7"><a id="n1" href="{}#r1">1</a>. Wages.</p>',
    '<ol><li><p id="n1">Wages. <a href="{}#r1">[1]</a></p><p>More.</p></li></ol>',
    '<a id="n1"></a><p>1. Wages.</p>',
    '<table><tr><td><a id="n1" href="{}#r1">1</a></td><td>Wages.</td></tr></table>',
    '<div id="ftn1"><p><a name="n1" href="{}#r1">[1]</a> Wages.</p><p>More.</p></div>',
]


def text_of(name, content):
    return read_book(write(name, content)).cleaned.text.strip()


@pytest.mark.parametrize("note", NOTES, ids=range(len(NOTES)))
def test_any_mark_goes_with_any_note(note):
    for mark in MARKS:
        story, after = f"<p>She owed 12{mark} crowns.</p>", "<p>So it ended.</p>"
        in_page = text_of("a.html", page(story.format("") + note.format("") + after))
        in_epub = text_of("a.epub", epub([story.format("1.xhtml"), note.format("0.xhtml"), after]))
        assert in_page == in_epub == "She owed 12 crowns.\n\nSo it ended.", mark


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('<p>The miller<span class="sidenote">He is the thief.</span> slept.</p>', "The miller slept."),
        ('<p>The ferry<span epub:type="footnote" role="doc-footnote">It sinks.</span> left.</p>', "The ferry left."),
        ('<p>The ferry <span data-type="footnote">It sinks.</span>, then.</p>', "The ferry, then."),
        ('<p>Marta<a id="r" href="#n">1</a> left.</p><p id="n"><a href="#r">1</a> A neighbour.</p>', "Marta left."),
        ("<p>Marta<sup>1</sup> left.</p><p><sup>1</sup> A neighbour.</p>", "Marta left."),
        ('<p>Ask <a epub:type="noteref" href="#n">the miller</a>.</p><p id="n">A thief.</p>', "Ask the miller."),
        ("<p>The 1<sup>st</sup> has 12<sup>2</sup> m<sup>2</sup>.</p>", "The 1st has 12² m²."),
        ('<p>See page <a href="#p">2</a>.</p><p id="p">Marta left.</p>', "See page 2.\n\nMarta left."),
        ('<p>Come.</p><p class="note">At noon.</p><p class="no-footnote">Go.</p>', "Come.\n\nAt noon.\n\nGo."),
        ('<p>Come<a href="#c">*</a></p><div id="c"><h2>Two</h2><p>Go.</p></div>', "Come\n\n\n\nTwo\n\nGo."),
        ('<p id="r">Marta left.</p><p>She came back<a href="#r">↩</a></p>', "Marta left.\n\nShe came back"),
        ('<p>It is told<a href="#Page_2">[2]</a></p><p><a id="Page_2"></a>Go.</p>', "It is told\n\nGo."),
        ('<div class="footnote"><p>Wages.</p><h2>Two</h2><p>Go.</p>', "Wages.\n\n\n\nTwo\n\nGo."),
    ],
)
def test_only_notes_go(body, text):
    assert text_of("a.html", page(body)) == text_of("a.epub", epub([body])) == text


@pytest.mark.parametrize("notes_at", [1, 3])
def test_end_notes_are_in_no_chapter(notes_at):
    documents = [f"<h2>Chapter {number}</h2>{PROSE}<p>So it ended.</p>" for number in (1, 2, 3)]
    labels = ["Chapter 1", "Chapter 2", "Chapter 3"]
    documents.insert(notes_at, '<section epub:type="endnotes"><ol><li><p>A week of wages.</p></li></ol></section>')
    labels.insert(notes_at, "Notes")
    toc = [(1, label, f"{at}.xhtml") for at, label in enumerate(labels)]
    book = read_book(write("a.epub", epub(documents, toc))).cleaned
    assert [book.text[each.start : each.end].strip()[-12:] for each in chapters_of(book)] == ["So it ended."] * 3


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(MARKS), st.sampled_from(NOTES), st.booleans()), min_size=1, max_size=5))
def test_the_story_is_the_same_with_any_notes(choices):
    body = end = ""
    for at, (mark, note, is_at_end) in enumerate(choices):
        mark, note = (each.format("").replace('n1"', f'n{at}"').replace('r1"', f'r{at}"') for each in (mark, note))
        body += f"<p>She owed {at}{mark} crowns.</p>" + ("" if is_at_end else note)
        end += note if is_at_end else ""
    assert text_of("a.html", page(body + end)) == "\n\n".join(f"She owed {at} crowns." for at in range(len(choices)))


def with_package(old, new):
    with zipfile.ZipFile(write("whole.epub", epub([PROSE]))) as whole:
        package = whole.read("OPS/book.opf").decode()
    return write("a.epub", epub([PROSE], more={"OPS/book.opf": package.replace(old, new)}))


def test_a_spine_entry_that_the_manifest_lacks_is_passed_over_with_a_warning(caplog):
    book = read_book(with_package("<spine>", '<spine><itemref idref="cover"/>'))
    assert book.cleaned.text.count("tide") == 8
    assert "a.epub: read without 'cover'" in caplog.text


@pytest.mark.parametrize("roles", [("aut", "ill"), ("ill", "aut")])
def test_an_author_may_have_another_role_too(roles):
    stated = "".join(f'<meta refines="#a" property="role">{role}</meta>' for role in roles)
    assert read_book(with_package("<dc:creator>", f'{stated}<dc:creator id="a">')).header.author == "Ada Quill"


def test_cdata_and_prefixed_tags_are_read():
    document = (
        '<h:html xmlns:h="http://www.w3.org/1999/xhtml"><h:head><h:title>T</h:title></h:head><h:body>'
        "<h:p>One <![CDATA[& <two>]]></h:p><h:p>Three<h:br/>four</h:p></h:body></h:html>"
    )
    in_epub = text_of("a.epub", epub([""], more={"OPS/text/0.xhtml": document}))
    assert in_epub == text_of("a.xhtml", document) == "One & <two>\n\nThree\nfour"

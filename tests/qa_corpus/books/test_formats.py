import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_corpus import InputError
from qa_corpus.books.alignment import align_sections
from qa_corpus.books.chapters import chapters_of
from qa_corpus.books.cleaning import clean_book
from qa_corpus.books.formats import epub as epub_format
from qa_corpus.books.formats import read_book
from qa_corpus.books.headers import Header
from tests.qa_corpus.books.ebooks import epub, page
from tests.scraping.shelf import gather, outcomes, release
from tests.support import write

PROSE = "<p>The ferry left at dawn and nobody on the quay waved to it.</p>" * 30
LAMP = ("The Lamp", "Ada Quill")


def read(name, content):
    return read_book(write(name, content)).cleaned


def headed(*headings):
    """A heading is its level and its text, as in "2 Chapter I". One that ends in a slash has no prose under it."""
    return "".join(f"<h{h[0]}>{h[2:].rstrip('/')}</h{h[0]}>" + PROSE * (h[-1] != "/") for h in headings)


def headings_of(book):
    return [chapter.heading for chapter in chapters_of(book)]


def first_lines(book, section):
    chapters = chapters_of(book)
    [span] = align_sections(book.text, chapters, [(section, "")])
    return [book.text[each.start :].partition("\n")[0] for each in chapters if span.start <= each.start < span.end]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p>One\n  <i>two</i>, th&shy;ree&nbsp;&amp; caf&eacute;.</p><p>Four</p>", "One two, three & café.\n\nFour"),
        ("<p>One<br/>\ntwo<br>three</p>", "One\ntwo\nthree"),
        ('<div class="stanza"><span class="i0">One<br/></span><span class="i2">two</span></div>', "One\ntwo"),
        ('<div class="stanza"><div>One</div><div>two</div></div><p>Three</p>', "One\ntwo\n\nThree"),
        ('<p><span class="dropcap">T</span>he lamp</p>', "The lamp"),
        ('<p><img alt="T"/>he lamp <img alt="A lamp"/></p>', "The lamp"),
        ('<p><img alt="I"/> was there</p>', "I was there"),
        ('<div><img alt="T"/></div><p>THE lamp</p>', "THE lamp"),
        ('<div class="drop-cap">T</div>\n<p>he lamp</p>', "The lamp"),
        ('<p>The la<span class="pagenum">[Pg 4]</span>mp <span epub:type="pagebreak"/>burns</p>', "The lamp burns"),
        ('<script src="a"/><script>go()</script><nav>Home</nav><p hidden>No</p><p>Yes</p>', "Yes"),
        ('<ul><li><a href="#a">Chapter 1</a></li></ul><p>See <a href="#a">it</a> burn.</p>', "See it burn."),
        ("<pre>One\n  two</pre>", "One\n  two"),
    ],
)
def test_a_page_reads_as_a_reader_sees_it(body, text):
    assert read("a.html", page(body)).text == read("a.epub", epub([body])).text == text + "\n"


@pytest.mark.parametrize("version", [2, 3])
def test_chapters_come_from_the_table_of_contents_wherever_the_files_are_cut(version):
    documents = [
        "<p>The Lamp</p>",
        f'<p>The Sea</p>{PROSE}<p id="b">Rain</p>{PROSE}',
        PROSE,
        f'<p>Gulls</p>{PROSE}<h3>Oars<a id="d é"/></h3>{PROSE}',
        "<p>Ada Quill lives by the sea.</p>",
    ]
    toc = [(1, "Cover", "0.xhtml"), (1, "The Sea", "1.xhtml"), (2, "The Quay", "1.xhtml"), (2, "Rain", "1.xhtml#b")]
    toc += [(1, "The Land", "3.xhtml"), (2, "Gulls", "3.xhtml"), (2, "Oars", "3.xhtml#d%20%C3%A9")]
    book = read("a.epub", epub(documents, [*toc, (1, "About the Author", "4.xhtml")], version=version))
    assert headings_of(book) == ["The Sea. The Quay", "The Sea. Rain", "The Land. Gulls", "The Land. Oars"]
    assert [book.text[each.start : each.end].count("ferry") for each in chapters_of(book)] == [30, 60, 30, 30]
    assert book.text[chapters_of(book)[-1].end :] == "Ada Quill lives by the sea.\n"
    assert first_lines(book, "Chapters 3-4") == ["Gulls", "Oars"]
    assert first_lines(book, "Book II, Chapter 1") == ["Gulls"]


@pytest.mark.parametrize(
    ("headings", "expected"),
    [
        (["1 The Lamp/", "2 by Ada Quill/", "2 Contents", "2 Rain", "2 I Am Born", "2 Notes"], ["Rain", "I Am Born"]),
        (["2 Chapter 1/", "3 Rain", "3 A Letter", "2 Chapter the Last"], ["Chapter 1. Rain", "Chapter the Last"]),
        (["2 Book I/", "2 I", "2 II", "2 Book II/", "2 I"], ["Book I, I", "Book I, II", "Book II, I"]),
        (["2 I The Quay", "2 II Rain"], ["I. The Quay", "II. Rain"]),
        (["2 CHAPTER I.", "2 She rowed away. CHAPTER II."], ["CHAPTER I", "CHAPTER II"]),
        (["2 Rain/", "3 I", "3 II", "2 Gulls", "2 Oars"], ["Rain", "Gulls", "Oars"]),
        (
            ["1 Preface", "2 Chapter 1 in which it rains", "2 Chapter 2"],
            ["Preface", "Chapter 1. in which it rains", "Chapter 2"],
        ),
    ],
)
def test_without_a_table_of_contents_the_headings_give_the_chapters(headings, expected):
    body = headed(*headings)
    assert headings_of(read("a.htm", page(body))) == headings_of(read("a.epub", epub([body]))) == expected


def test_bare_titles_are_counted_as_chapters():
    book = read("a.html", page(headed("1 The Lamp/", "2 Preface", "2 Quay", "2 Rain", "2 Gulls", "2 Oars", "2 Home")))
    assert first_lines(book, "Chapters 3-4") == ["Gulls", "Oars"]


def test_without_headings_the_text_gives_the_chapters():
    body = f"<h1>The Lamp</h1><p>CHAPTER I</p>{PROSE}<p>CHAPTER II</p>{PROSE}"
    assert headings_of(read("a.epub", epub([body], [(1, "Start", "0.xhtml")]))) == ["CHAPTER I", "CHAPTER II"]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([PROSE, "<p>[Transcriber's Note: torn.]</p>", "<h2>Cafe\u0301</h2>", "<hr/>"])))
def test_headings_keep_their_places_through_cleaning(blocks):
    head, foot = release(body="|").split("|")
    body = f"<h1>Header</h1><pre>{head}</pre>{PROSE}{''.join(blocks)}<pre>{foot}</pre><h2>Licence</h2>"
    book = read_book(write("a.html", page(body)))
    assert book.cleaned.text == clean_book(book.raw, "a.html") and "GUTENBERG" not in book.cleaned.text
    found = [book.cleaned.text[at : at + len(label)] for at, _, label in book.cleaned.headings]
    assert found == ["Café"] * sum("h2" in block for block in blocks)


LABELS = [
    "Book I",
    "Book II",
    "Chapter 1",
    "Chapter the Last",
    "I",
    "II",
    "Rain",
    "Notes",
    "Epilogue",
    "*",
    "Act 1 Scene 2",
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from(LABELS), st.sampled_from(["", "/"])), min_size=1))
def test_any_headings_give_chapters_that_follow_one_another(headings):
    book = read("a.html", page(headed(*(f"{level} {label}{end}" for level, label, end in headings))))
    chapters = chapters_of(book)
    assert all(0 <= chapter.start < chapter.end <= len(book.text) for chapter in chapters)
    assert [chapter.end for chapter in chapters[:-1]] == [chapter.start for chapter in chapters[1:]]


@pytest.mark.parametrize(
    ("name", "content", "header"),
    [
        ("a.epub", epub([PROSE], identifier="http://www.gutenberg.org/71"), Header(*LAMP, 71, "en-GB")),
        ("a.epub", epub([PROSE], title="UNTITLED", author="Unknown"), Header("", "", None, "en-GB")),
        ("a.html", page(PROSE, "The Project Gutenberg eBook of The Lamp, by Ada Quill"), Header(*LAMP, None, "")),
        ("a.html", page(PROSE, "Won by the Sword | Project Gutenberg"), Header("Won by the Sword", "", None, "")),
    ],
    ids=range(4),
)
def test_the_metadata_names_the_book(name, content, header):
    assert read_book(write(name, content)).header == header


def locking(member):
    return {"META-INF/encryption.xml": f'<encryption><CipherReference URI="{member}"/></encryption>'}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.epub", epub([PROSE])[:-30], "not a whole EPUB"),
        ("a.epub", page(PROSE), "not a whole EPUB"),
        ("a.epub", epub([PROSE], more={"OPS/text/0.xhtml": None}), "lacks OPS/text/0.xhtml"),
        ("a.epub", epub([PROSE], more={"OPS/book.opf": "<package"}), "OPS/book.opf"),
        ("a.epub", epub([PROSE], more=locking("OPS/text/0.xhtml")), "DRM"),
        ("a.epub", epub(['<img src="1.png"/>']), "no text"),
        ("a.html", page("<div>" * 300 + "Deep"), "nests"),
        ("a.html", page(PROSE)[:-40], "cut short"),
        ("a.html", page("<h1>Sorry</h1>", "404 Not Found"), "error page"),
        ("a.txt", page(PROSE), "web page"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(name, content)


@pytest.mark.parametrize("limit", ["MAX_BOOK_BYTES", "MAX_MEMBERS", "MAX_TAGS", "MAX_EPUB_BYTES"])
def test_an_archive_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(epub_format, limit, 3)
    with pytest.raises(InputError, match=r"more than|size limit"):
        read("a.epub", epub([PROSE]))


def test_locked_fonts_are_not_drm_and_entities_are_not_expanded():
    declared = f'<!DOCTYPE html [<!ENTITY other SYSTEM "{write("other.txt", "Other").resolve()}"><!ENTITY x "y">]>'
    more = locking("OPS/font.otf") | {"OPS/text/0.xhtml": f"{declared}<html><body><p>&other; &x;</p></body></html>"}
    assert read("a.epub", epub([""], more=more)).text == "&other; &x;\n"


@pytest.mark.parametrize(
    ("name", "content", "pin", "linked_by"),
    [
        ("mine.epub", epub([PROSE]), "", "header"),
        ("mine.XHTML", page(PROSE, "The Lamp, by Ada Quill"), "", "header"),
        ("pg71-images-3.epub", epub([PROSE]), "71", "table"),
        ("71-h/71-h.htm", page(PROSE), "71", "table"),
        ("mine.epub", epub([PROSE], identifier="https://www.gutenberg.org/ebooks/71"), "71", "table"),
        ("mine.epub", epub([f"<pre>{release(body=PROSE)}</pre>"], title="", author=""), "", "header"),
        ("mine.epub", epub([f"<p>by Ada Quill</p>{PROSE}"], author="Unknown"), "", "header"),
        ("the_lamp.html", page(PROSE, ""), "", "file name"),
    ],
    ids=range(8),
)
def test_a_book_is_linked_as_a_text_file_is(name, content, pin, linked_by):
    write(f"books/{name}", content)
    book = gather((*LAMP, pin), books="books").works[0].book
    assert (book.linked_by, book.text.count("ferry")) == (linked_by, 30)


@pytest.mark.parametrize(("name", "text"), [("99.txt", release(99)), ("The Lamp.txt", "Mara trims the lamp.")])
def test_a_plain_text_is_preferred_and_the_other_files_are_not_opened(name, text):
    write(f"books/{name}", text)
    write("books/71.epub", epub([PROSE]))
    write("books/broken.epub", "")
    corpus = gather(books="books")
    assert (corpus.links[0].files, corpus.drops.items) == ((name,), [])


def test_headings_keep_their_places_when_volumes_are_joined():
    write("books/1.epub", epub([headed("2 Quay", "2 Rain")], title="The Lamp, Volume 1"))
    write("books/2.epub", epub([headed("2 Gulls", "2 Oars")], title="The Lamp, Volume 2"))
    assert first_lines(gather(books="books").works[0].book, "Chapters 2-3") == ["Rain", "Gulls"]


def test_an_unusable_epub_is_counted_as_that(caplog):
    write("books/mine.epub", epub([PROSE], more=locking("OPS/text/0.xhtml")))
    corpus = gather(books="books")
    assert (outcomes(corpus), corpus.drops.counts()) == ({"The Lamp": ("unusable", ())}, {"book": {"unusable": 1}})
    assert "DRM" in caplog.text


def test_overrides_without_any_books_leave_the_other_works_uncounted(caplog):
    corpus = gather(
        (*LAMP, ""), ("The Ferry", "", ""), links=write("links.csv", "title,gutenberg_id\nThe Ferry,none\n")
    )
    assert (corpus.drops.items, caplog.text) == ([], "")


def test_ask_names_the_files_own_chapter(cli):
    write("a.epub", epub([headed("2 Quay"), "<h2>Goats</h2><p>Tobias buys the goats of Orla.</p>" + PROSE]))
    assert "Goats\n" in cli("ask", "a.epub", "Who buys goats?", "Tobias", "Mara", "--model", "baseline:overlap").out

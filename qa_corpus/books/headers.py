"""What a book says about itself: its title, author, number and language.

They come from Project Gutenberg's header, or from the metadata of an EPUB or a page. The lines that end a header and
begin a footer are found here too.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from qa_corpus.books.files import normalise_line_ends

_HEAD = 30_000
_HEAD_WITHOUT_MARKER = 2_000
_WRAPPED_WIDTH = 55

_NUMBER = re.compile(r"\[e-?(?:book|text) ?(?:#|no\.) ?(\d{1,7})\b", re.IGNORECASE)
_MARKER_NAME = re.compile(r"gutenberg e-?(?:book|text),? ([^*]+)", re.IGNORECASE)
_BANNER = re.compile(
    r"^[* ]*+(?:the |this is the )?project gutenberg(?:['’]s)? "
    r"(?:e-?(?:book|text)(?: of|[,:])? |(?<=['’]s ))(.+(?:\n.+)?)",
    re.IGNORECASE | re.MULTILINE,
)
_OLD_TITLE_BLOCK = re.compile(r"need your donations\.(.{1,500}?)\n[^\n]{0,40}\[etext ?#", re.IGNORECASE | re.DOTALL)
_COLLECTION = re.compile(r"The Complete Works of (.+)\n(.+)")
_BY = re.compile(r"\sby\s", re.IGNORECASE)
_NOT_THE_AUTHOR = re.compile(r"\[|\(?\b(?:translat(?:ed|ion|or)|edited|illustrated|trans\.|tr\.)", re.IGNORECASE)
_HELPER = re.compile(r"\b(?:translat(?:ed|ion)|edited|illustrated)\b", re.IGNORECASE)
_OPEN_ENDED = re.compile(r"(?:[,;:]|\b(?:of|the|and|or|a|an|in|to|for))$")

# What converters write where they were told nothing.
_PLACEHOLDER = re.compile(r"untitled(?: document)?|unknown(?: author| title)?|document\d*|und|c", re.IGNORECASE)
_GUTENBERG_ADDRESS = re.compile(r"gutenberg\.(?:org|net)/(?:ebooks/|etext/|files/)?(\d{1,7})\b")

# Each pattern is for folded text, and opens with a line break: a literal start makes the search several times faster.
_LINE = r"\n[ \t]*+"
_RELEASE = r"(?:th(?:e|is) +)?(?:copyrighted +)?project +gutenberg"
_WRAPPED_TITLE = r"(?:[^\n]*\*[ \t]*+(?=\n|\Z)|(?:[^\n]++\n){1,3}?[^\n*]++\*{3}[^\n]*|[^\n]*)"
START_LINE = re.compile(rf"{_LINE}\*++ *+start +of +{_RELEASE}{_WRAPPED_TITLE}")
_END = re.compile(rf"{_LINE}\*++ *+end +of +{_RELEASE}")
_SMALL_PRINT_END = re.compile(
    rf'{_LINE}(?:\*end[* ]the small print|\*small print! ver[^\n]*\*end\*|\["small print" v)[^\n]*'
)
CLOSING_LINE = re.compile(
    rf"{_LINE}[*\[ ]*+(?:the +)?end +of +(?:{_RELEASE}|(?:th(?:e|is) +)?(?:pg +)?e-?(?:text|book)\b)"
)
_LICENCE_START = re.compile(
    rf"{_LINE}[* ]*+(?:this file should be named|updated editions will replace|start: full license"
    r"|start\*+the small print|the legal small print)"
)


@dataclass(frozen=True, slots=True)
class Header:
    """Empty, or None, where the text does not say. A subtitle follows a colon; semicolons separate authors."""

    title: str
    author: str
    gutenberg_id: int | None
    language: str


def read_header(raw: str) -> Header:
    head = _header_text(raw)
    title, author = _title_from(_field(head, "title")), _authors_from(_field(head, "authors?"))
    stated_title, stated_author = _from_old_title_block(head) or _from_banner(head)
    marker_name = _marker_name(head)
    return Header(
        title=title or stated_title or ("" if marker_name.isdecimal() else marker_name),
        author=author or ("" if title and _is_by_helper(head, title, stated_author) else stated_author),
        gutenberg_id=_number(head, "" if marker_name == title else marker_name),
        language=" ".join(_field(head, "language")),
    )


def _header_text(raw: str) -> str:
    head = "\n" + normalise_line_ends(raw[:_HEAD]).lstrip("\ufeff").replace("\xa0", " ")
    return head[: find_header_end(fold_to_ascii(head)) or _HEAD_WITHOUT_MARKER]


def _field(head: str, name: str) -> list[str]:
    """The lines of a field: it goes on while they are indented further than its name."""
    match = re.search(rf"\n([ \t]*+){name} ?:(.*(?:\n\1[ \t]++\S.*)*)", head, re.IGNORECASE)
    return [" ".join(line.split()) for line in match[2].strip().splitlines()] if match else []


def _title_from(lines: list[str]) -> str:
    title = "".join(lines[:1])
    for previous, line in pairwise(lines):
        title += _joint(previous, line) + line
    return title


def _joint(previous: str, line: str) -> str:
    if _OPEN_ENDED.search(previous) or len(previous) >= _WRAPPED_WIDTH or line.startswith(("[", "(")):
        return " "
    return "; " if re.match(r"or\b", line, re.IGNORECASE) else ": "


def _authors_from(lines: list[str]) -> str:
    names = _NOT_THE_AUTHOR.split("\n".join(lines))[0].splitlines()
    return "; ".join(filter(None, (name.strip(" ,;*") for name in names)))


def _from_old_title_block(head: str) -> tuple[str, str] | None:
    """In the 1990s the title and the author stood unlabelled above the release date."""
    if not (block := _OLD_TITLE_BLOCK.search(head)) or _field(head, "title"):
        return None
    if collection := _COLLECTION.search(block[1]):
        return collection[2].strip(), collection[1].strip()
    title, author = split_at_by(block[1])
    return (title, author or _from_banner(head)[1]) if title else None


def _from_banner(head: str) -> tuple[str, str]:
    banner = _BANNER.search(head)
    return split_at_by(banner[1].split("*")[0].split("\n#")[0]) if banner else ("", "")


def split_at_by(statement: str) -> tuple[str, str]:
    """The last "by" before any translator's, since a title may hold one too."""
    statement = _HELPER.split(statement)[0].strip()
    by = next(reversed(list(_BY.finditer(statement))), None)
    title, author = (statement[: by.start()], statement[by.end() :]) if by else (statement, "")
    lines = [line.strip() for line in title.splitlines() if line.strip()]
    return _title_from(lines).strip(" ,*"), _authors_from(author.strip().splitlines()[:1])


def _is_by_helper(head: str, title: str, name: str) -> bool:
    """Without an Author field, the banner's "by" may lead to a translator, an editor or the rest of the title."""
    others = [title, *_field(head, "translators?"), *_field(head, "editors?"), *_field(head, "illustrators?")]
    return any(name in other for other in others)


def _marker_name(head: str) -> str:
    marker = START_LINE.search(fold_to_ascii(head))
    name = marker and _MARKER_NAME.search(" ".join(head[marker.start() : marker.end()].split()))
    return name[1].strip() if name else ""


def _number(head: str, marker_name: str) -> int | None:
    """Some present-day releases give their number in the START line and nowhere else."""
    number = _NUMBER.search(head) or re.fullmatch(r"(\d{1,7})", marker_name)
    return int(number[1]) if number else None


def header_from_metadata(title: str, authors: Iterable[str], identifiers: Iterable[str], language: str) -> Header:
    number = _GUTENBERG_ADDRESS.search(" ".join(identifiers))
    author = "; ".join(dict.fromkeys(filter(None, map(_stated, authors))))
    return Header(_stated(title), author, int(number[1]) if number else None, _stated(language))


def merge_headers(header: Header, other: Header) -> Header:
    return Header(
        header.title or other.title,
        header.author or other.author,
        header.gutenberg_id or other.gutenberg_id,
        header.language or other.language,
    )


def _stated(value: str) -> str:
    return "" if _PLACEHOLDER.fullmatch(value.strip()) else " ".join(value.split())


def fold_to_ascii(text: str) -> str:
    """Lower-case ASCII of the same length, so that offsets carry over. Other characters become question marks."""
    return text.replace("\xa0", " ").encode("ascii", "replace").decode().lower()


def find_header_end(folded: str) -> int | None:
    """Some releases have two headers, and some have their small print at the bottom."""
    end = _END.search(folded)
    limit = end.start() if end else len(folded.rstrip())
    markers = [*START_LINE.finditer(folded, 0, limit), *_SMALL_PRINT_END.finditer(folded, 0, limit)]
    closing = CLOSING_LINE.search(folded, min((marker.end() for marker in markers), default=0), limit)
    ends = [marker.end() for marker in markers if marker.re is START_LINE or marker.end() < limit]
    return max((offset for offset in ends if not closing or offset <= closing.start()), default=None)


def find_footer_start(folded: str, header_end: int) -> int | None:
    """A closing line without stars may also end a volume within the text, so only the last one counts."""
    if end := _END.search(folded, header_end):
        return end.start()
    if closings := list(CLOSING_LINE.finditer(folded, header_end)):
        return closings[-1].start()
    licence = _LICENCE_START.search(folded, header_end) if header_end else None
    return licence.start() if licence else None

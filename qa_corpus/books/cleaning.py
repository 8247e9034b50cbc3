"""A Project Gutenberg text without what was added to the work."""

import logging
import re
from collections.abc import Iterable

from qa_corpus.books.files import normalise_line_ends
from qa_corpus.books.marked_text import MarkedText, joined
from qa_corpus.books.markers import START, find_footer_start, find_header_end, fold
from qa_corpus.books.notes import bracketed_note_spans, credit_and_rule_spans, licence_spans, note_spans
from qa_corpus.english.text import Span
from qa_corpus.support.errors import InputError

MAX_LOST_SHARE = 0.2
ALWAYS_ALLOWED_LOSS = 3_000

_log = logging.getLogger(__name__)

_HEADER_WORDING = re.compile(r"is for the use of anyone anywhere|world of free plain vanilla electronic texts")
_LICENCE_TERMS = re.compile(
    r"gutenberg|e-?text|e-?book|electronic|copyright|licen[cs]e|donat|warrant|refund|liabil|small print|ftp|http"
)
_BLOCK = 500
_HEADER_OPENING = 3_000
_CUT_SENTENCE = re.compile(r"[^.!?]{40}[a-z,] ?\Z")


def clean_book(raw: str, name: str) -> str:
    """The work alone, line for line. A text without Project Gutenberg's boilerplate only has its line ends changed."""
    return clean_marked(MarkedText(normalise_line_ends(raw).lstrip("\ufeff")), name).text


def clean_marked(raw: MarkedText, name: str) -> MarkedText:
    """As `clean_book`, for a text with plain line ends. Its headings move with it."""
    release = joined([MarkedText(""), raw], "\n")
    header, body, footer = _split_release(release.text, name)
    unlicensed = _without(release.keeping([(len(header), len(header) + len(body))]), licence_spans(body))
    if not header and not footer and unlicensed.text == body:
        return raw
    work = _without_notes(unlicensed)
    kept, outside = len(work.text.strip()), _prose_size(header) + _prose_size(footer)
    _check_loss(name, kept, notes=len(unlicensed.text.strip()) - kept, outside=outside)
    return work


def _split_release(text: str, name: str) -> tuple[str, str, str]:
    folded = fold(text)
    if "gutenberg" not in folded:
        return "", text, ""
    start = find_header_end(folded) or 0
    end = find_footer_start(folded, start)
    if end is None and _is_cut_short(folded, start):
        raise InputError(f"{name} has Project Gutenberg's header but no end: it was cut short. Download it again.")
    if end is not None and START.search(folded, end):
        raise InputError(f"{name} holds several Project Gutenberg releases. Save each in a file of its own.")
    return text[:start], text[start:end], "" if end is None else text[end:]


def _is_cut_short(folded: str, header_end: int) -> bool:
    """Releases of the 1990s may have no closing line, so only a stop in mid-sentence gives them away."""
    if not header_end:
        return bool(_HEADER_WORDING.search(folded, 0, _HEADER_OPENING))
    return bool(START.search(folded, 0, header_end) or _CUT_SENTENCE.search(folded[-50:]))


def _without_notes(body: MarkedText) -> MarkedText:
    for find_spans in [bracketed_note_spans, note_spans, credit_and_rule_spans]:
        body = _without(body, find_spans(body.text))
    first_line = body.text.rfind("\n", 0, len(body.text) - len(body.text.lstrip())) + 1
    return joined([body.keeping([(first_line, len(body.text.rstrip()))]), MarkedText("")], "\n")


def _without(body: MarkedText, spans: Iterable[Span]) -> MarkedText:
    text, kept, position = body.text, [], 0
    for start, end in sorted(spans):
        before = text[position:start]
        kept.append((position, position + len(before if text[end : end + 1].isalnum() else before.rstrip(" \t"))))
        position = max(position, end)
    return body.keeping([*kept, (position, len(text))])


def _prose_size(boilerplate: str) -> int:
    """How much of a header or footer does not read like a licence, and so may belong to the work."""
    blocks = (fold(boilerplate[start : start + _BLOCK]) for start in range(0, len(boilerplate), _BLOCK))
    return sum(len(block) for block in blocks if not _LICENCE_TERMS.search(block))


def _check_loss(name: str, kept: int, *, notes: int, outside: int) -> None:
    lost = notes + outside
    if lost > max(ALWAYS_ALLOWED_LOSS, MAX_LOST_SHARE * (kept + lost)):
        raise InputError(
            f"Cleaning {name} would remove {lost / (kept + lost):.0%} of its text besides the licence. "
            "Check that its START and END lines enclose the whole work, or delete the header and footer yourself."
        )
    if not kept:
        raise InputError(f"{name} holds nothing but Project Gutenberg's boilerplate. Download it again.")
    if outside > ALWAYS_ALLOWED_LOSS:
        _log.warning("%s: left out about %d characters of text outside its START and END lines.", name, outside)

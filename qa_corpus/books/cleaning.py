"""A Project Gutenberg text without what was added to the work.

First the header, the footer and the licence go. Then so do the notes and credits that producers and transcribers put
between them.
"""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import takewhile

from qa_corpus.books.files import MarkedText, join_marked, normalise_line_ends
from qa_corpus.books.headers import CLOSING_LINE, START_LINE, find_footer_start, find_header_end, fold_to_ascii
from qa_corpus.english.text import Span, paragraph_spans
from qa_corpus.support.errors import InputError

MAX_LOST_SHARE = 0.2
_ALWAYS_ALLOWED_LOSS = 3_000

_log = logging.getLogger(__name__)

_HEADER_WORDING = re.compile(r"is for the use of anyone anywhere|world of free plain vanilla electronic texts")
_LICENCE_TERMS = re.compile(
    r"gutenberg|e-?text|e-?book|electronic|copyright|licen[cs]e|donat|warrant|refund|liabil|small print|ftp|http"
)
_BLOCK = 500
_HEADER_OPENING = 3_000
_CUT_SENTENCE = re.compile(r"[^.!?]{40}[a-z,] ?\Z")

_LONGEST_NOTE = 12_000
_LONGEST_CREDIT = 1_500
_EDGE = 3_000
_CHARACTERS_PER_EDITING_WORD = 250

_LICENCE_BLOCKS = [
    re.compile(r"<<this electronic version of[^<>]{0,1000}>>"),
    # The two prefaces that all the First Folio plays share.
    re.compile(r"executive director.s notes:(?:(?!executive director.s).){0,6000}?\ndavid reed\b", re.DOTALL),
]
_PRODUCER = r"(?:transcriber|scanner|preparer|redactor|proofreader|digitizer|(?:e-?text|e-?book|pg) editor)"
_REMARK = r"(?:note|comment|change|correction|amendment)s?"
_LABEL = rf"(?:original |additional )?(?:{_PRODUCER}\W?s?\W? +{_REMARK}|notes? (?:by|from|of) the {_PRODUCER})"
_ERRATA = re.compile(r"typographical errors corrected|errors and inconsistencies\b(?! [a-z])|errata \(noted by")
_HEADING = re.compile(rf"[\W_]*+(?:{_LABEL}(?![a-z])(?! [a-z])|{_ERRATA.pattern})")
_BRACKETED = re.compile(rf"[\[{{(][\s*_]*+(?:{_LABEL}|(?:note: +)?project\s+gutenberg)")
_BRACKETS = {"[": re.compile(r"[\[\]]"), "{": re.compile(r"[{}]"), "(": re.compile(r"[()]")}
_MENTIONS = [
    re.compile(r"ject[\W_]{0,80}gutenberg"),  # Also "Pro-" and "ject" on two lines.
    re.compile(r"gutenberg\.(?:org|net)"),
    re.compile(r"pg(?:dp|laf)\."),
    re.compile(r"distributed\s+proofread"),
    CLOSING_LINE,
]
_CREDIT = re.compile(
    r"[\W_]*+(?:(?:produced|prepared|transcribed|scanned|digiti[sz]ed|typed|proofread)(?: and \w+)? (?:by|from)\b"
    r"|this (?:file|text) was (?:produced|prepared|transcribed|scanned|created)"
    r"|(?:an )?anonymous volunteer|(?:credits|title|author|release date|language|character set encoding):)"
)
_COMPUTER_TALK = re.compile(
    r"\be-?(?:text|book)s?\b|https?://|\bwww\.|\w@\w+\.\w|\b(?:html|ascii|utf-8|unicode|ocr)\b|internet archive"
    r"|\b(?:scanned and proof|proofread by|proofed by)"
)
_EDITING_TALK = re.compile(
    r"\b(?:typo|spelling|spelt|misspel|punctuat|hyphen|italic|underscore|small cap|transcri|errors?\b|errat|misprint"
    r"|inconsisten|correct(?:ed|ion)|changed to|unchanged|retained|footnote|edition|e-?text|e-?book|public domain"
    r"|(?:the|this) (?:original|text)\b|printe[dr]|(?:page|pg|pp?)\.? ?\d)|[-=]>"
)
_MAKING_TALK = re.compile(
    r"\be-?texts?\b|\b(?:electronic|digital|online|computer)\s+(?:text|edition|version|form|file|copy)"
    r"|project\s+gutenberg|\b(?:ascii|ocr|scanner|scanning|word\s+processor|spell-?\s?check\w*|proof-?read(?:ing)?)\b"
    r"|\b(?:typ|key|scann|transcrib|digiti[sz])(?:ed|ing)\s+(?:in\s+|up\s+)?(?:this|the)\s+(?:\w+\s+)?(?:book|text|novel|work)"
)
_PREFACE = re.compile(
    r"[\W_]*+(?!.*\bauthor)(?:[\w'’-]+ ){0,3}"
    r"(?:preface|introduction|foreword|afterword|notes?|comments?|about th(?:is|e))"
    r"\b[^\n]{0,50}"
)
_NUMBERED_ITEM = re.compile(r"\d{1,2}[.)] +\w+(?:\W+\w+){2,}?(?:[\[:]|.*\b(?:is|are|been|was|were)\b)")
_PART = re.compile(r"[\W_]*+(?:chapter|book|part|act|canto|prologue|contents|dedicat\w+|author\W?s|(?:[ivx]+|\d+)\.?$)")
_PAGE_LABEL = re.compile(r"(?:page|pg|p)\.? ?\d+[.:]?")
_RULE = re.compile(r"[\s*_=+~—―\x1a-]*")


def clean_book(raw: str, name: str) -> str:
    """The work alone, line for line. A text without Project Gutenberg's boilerplate only has its line ends changed."""
    return clean_marked(MarkedText(normalise_line_ends(raw).lstrip("\ufeff")), name).text


def clean_marked(raw: MarkedText, name: str) -> MarkedText:
    """As `clean_book`, for a text with plain line ends. Its headings move with it."""
    release = join_marked([MarkedText(""), raw], "\n")
    header, body, footer = _split_release(release.text, name)
    unlicensed = _without(release.keeping([(len(header), len(header) + len(body))]), _licence_spans(body))
    if not header and not footer and unlicensed.text == body:
        return raw
    work = _without_notes(unlicensed)
    kept, outside = len(work.text.strip()), _prose_size(header) + _prose_size(footer)
    _check_loss(name, kept, notes=len(unlicensed.text.strip()) - kept, outside=outside)
    return work


def _split_release(text: str, name: str) -> tuple[str, str, str]:
    folded = fold_to_ascii(text)
    if "gutenberg" not in folded:
        return "", text, ""
    start = find_header_end(folded) or 0
    end = find_footer_start(folded, start)
    if end is None and _is_cut_short(folded, start):
        raise InputError(f"{name} has Project Gutenberg's header but no end: it was cut short. Download it again.")
    if end is not None and START_LINE.search(folded, end):
        raise InputError(f"{name} holds several Project Gutenberg releases. Save each in a file of its own.")
    return text[:start], text[start:end], "" if end is None else text[end:]


def _is_cut_short(folded: str, header_end: int) -> bool:
    """Releases of the 1990s may have no closing line, so only a stop in mid-sentence gives them away."""
    if not header_end:
        return bool(_HEADER_WORDING.search(folded, 0, _HEADER_OPENING))
    return bool(START_LINE.search(folded, 0, header_end) or _CUT_SENTENCE.search(folded[-50:]))


def _without_notes(body: MarkedText) -> MarkedText:
    for find_spans in [_bracketed_note_spans, _note_spans, _credit_and_rule_spans]:
        body = _without(body, find_spans(body.text))
    first_line = body.text.rfind("\n", 0, len(body.text) - len(body.text.lstrip())) + 1
    return join_marked([body.keeping([(first_line, len(body.text.rstrip()))]), MarkedText("")], "\n")


def _without(body: MarkedText, spans: Iterable[Span]) -> MarkedText:
    text, kept, position = body.text, [], 0
    for start, end in sorted(spans):
        before = text[position:start]
        kept.append((position, position + len(before if text[end : end + 1].isalnum() else before.rstrip(" \t"))))
        position = max(position, end)
    return body.keeping([*kept, (position, len(text))])


def _prose_size(boilerplate: str) -> int:
    """How much of a header or footer does not read like a licence, and so may belong to the work."""
    blocks = (fold_to_ascii(boilerplate[start : start + _BLOCK]) for start in range(0, len(boilerplate), _BLOCK))
    return sum(len(block) for block in blocks if not _LICENCE_TERMS.search(block))


def _check_loss(name: str, kept: int, *, notes: int, outside: int) -> None:
    lost = notes + outside
    if lost > max(_ALWAYS_ALLOWED_LOSS, MAX_LOST_SHARE * (kept + lost)):
        raise InputError(
            f"Cleaning {name} would remove {lost / (kept + lost):.0%} of its text besides the licence. "
            "Check that its START and END lines enclose the whole work, or delete the header and footer yourself."
        )
    if not kept:
        raise InputError(f"{name} holds nothing but Project Gutenberg's boilerplate. Download it again.")
    if outside > _ALWAYS_ALLOWED_LOSS:
        _log.warning("%s: left out about %d characters of text outside its START and END lines.", name, outside)


def _licence_spans(text: str) -> list[Span]:
    folded = fold_to_ascii(text)
    return [match.span() for block in _LICENCE_BLOCKS for match in block.finditer(folded)]


def _bracketed_note_spans(text: str) -> Iterator[Span]:
    folded, position = fold_to_ascii(text), 0
    while opening := _BRACKETED.search(folded, position):
        position = _closing_bracket(folded, opening.start()) or opening.end()
        if position > opening.end():
            yield opening.start(), position


def _closing_bracket(folded: str, start: int) -> int | None:
    """An unclosed note must not reach a stray bracket in the story, so a wide gap ends the search."""
    gap = folded.find("\n" * 5, start, start + _LONGEST_NOTE)
    depth = 0
    for bracket in _BRACKETS[folded[start]].finditer(folded, start, gap if gap > 0 else start + _LONGEST_NOTE):
        depth += 1 if bracket[0] == folded[start] else -1
        if depth == 0:
            return bracket.end()
        if depth > 3:
            break
    return None


def _note_spans(text: str) -> list[Span]:
    folded, paragraphs = fold_to_ascii(text), paragraph_spans(text)
    finders = [_headed_notes, _volunteers_prefaces, _edge_notes, _mentions]
    return [span for find in finders for span in find(folded, paragraphs)]


def _headed_notes(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    end = 0
    for index, (start, stop) in enumerate(paragraphs):
        if start >= end and stop - start <= _LONGEST_NOTE and _HEADING.match(folded, start, stop):
            end = len(folded) if _is_closing_note(folded, paragraphs, index) else _note_end(folded, paragraphs, index)
            yield start, end


def _is_closing_note(folded: str, paragraphs: list[Span], index: int) -> bool:
    """Notes after the story run to the end of the text, whatever each of their paragraphs says."""
    start = paragraphs[index][0]
    if len(folded) - start > min(_LONGEST_NOTE, start):
        return False
    if _ERRATA.match(folded, start):
        return True
    rest = paragraphs[index + 1 :]
    # A list of corrections quotes the story, under the number of each page.
    if sum(bool(_PAGE_LABEL.fullmatch(folded, *span)) for span in rest) >= max(3, len(rest) / 4):
        return True
    return 2 * _total_length([span for span in rest if _is_about_editing(folded, span)]) >= _total_length(rest)


def _note_end(folded: str, paragraphs: list[Span], index: int) -> int:
    """A note goes on while its paragraphs talk about editing, up to the wide gap that opens a section."""
    start, end = paragraphs[index]
    for following in range(index + 1, len(paragraphs)):
        span = paragraphs[following]
        bare_heading = end - start < 40
        new_section = folded.count("\n", end, span[0]) > 3 and not bare_heading
        is_item = _NUMBERED_ITEM.match(folded, *span) and _total_length([span]) < _CHARACTERS_PER_EDITING_WORD
        if new_section or span[1] - start > _LONGEST_NOTE or not (is_item or _is_about_editing(folded, span)):
            break
        end = span[1]
    return end


def _volunteers_prefaces(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    """A section at either end that tells how the e-text was made. Only some of its paragraphs need say so."""
    for section in _sections(folded, paragraphs):
        start, end = section[0][0], section[-1][1]
        if _LONGEST_NOTE < start < len(folded) - _LONGEST_NOTE:
            continue
        making = [at for at, span in enumerate(section) if _MAKING_TALK.search(folded, *span)]
        is_headed = bool(_PREFACE.fullmatch(folded, *section[0]))
        terms = {term[0] for term in _MAKING_TALK.finditer(folded, start, end)}
        if not making or making[0] > 3 or (len(terms) < 2 and not (is_headed and making[0] < 2)):
            continue
        last = making[0]
        for at in range(last + 1, len(section)):
            if at - last <= 3 and (at in making or _is_about_editing(folded, section[at])):
                last = at
        # The story may follow with no heading of its own. A last word of thanks, or a signature, is short.
        if (
            is_headed
            and end < len(folded.rstrip())
            and end - section[last][1] < min(_LONGEST_CREDIT, (end - start) / 2)
        ):
            last = len(section) - 1
        first = 0 if is_headed else making[0]
        if section[last][1] - section[first][0] <= _LONGEST_NOTE and (is_headed or last - first < 2 * len(making) + 1):
            yield section[first][0], section[last][1]


def _sections(folded: str, paragraphs: list[Span]) -> Iterator[list[Span]]:
    """One opens at a wide gap, and at the heading of a preface or a chapter."""
    section: list[Span] = []
    for span in paragraphs:
        is_bare = len(section) == 1 and _PREFACE.fullmatch(folded, *section[0])
        is_apart = section and not is_bare and folded.count("\n", section[-1][1], span[0]) > 3
        is_heading = span[1] - span[0] < 80 and (_PREFACE.fullmatch(folded, *span) or _PART.match(folded, *span))
        if section and (is_apart or is_heading):
            yield section
            section = []
        section.append(span)
    if section:
        yield section


def _is_about_editing(folded: str, span: Span) -> bool:
    return len(_EDITING_TALK.findall(folded, *span)) * _CHARACTERS_PER_EDITING_WORD >= _total_length([span])


def _edge_notes(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    for start, end in paragraphs:
        at_edge = start < _EDGE or end > len(folded) - _EDGE
        if at_edge and end - start <= _LONGEST_CREDIT and _COMPUTER_TALK.search(folded, start, end):
            yield start, end


def _mentions(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    """The paragraphs that name Project Gutenberg, or only the lines where a paragraph is too long for a note."""
    for pattern in _MENTIONS:
        position = 0
        while mention := pattern.search(folded, position):
            first, last = (_unit_around(folded, paragraphs, at) for at in [mention.start() + 1, mention.end() - 1])
            yield first[0], last[1]
            position = max(last[1], mention.end())


def _unit_around(folded: str, paragraphs: list[Span], offset: int) -> Span:
    line_start, line_end = folded.rfind("\n", 0, offset) + 1, folded.find("\n", offset)
    line_end = line_end if line_end >= 0 else len(folded)
    start, end = paragraphs[bisect_left(paragraphs, (line_end,)) - 1]
    return (start, end) if end - start <= _LONGEST_CREDIT else (line_start, line_end)


def _credit_and_rule_spans(text: str) -> list[Span]:
    """Only at the very edges: past the title, "Produced by" belongs to a play's first performance."""

    def is_rule(span: Span) -> bool:
        return bool(_RULE.fullmatch(text, *span))

    def is_credit(span: Span) -> bool:
        return _total_length([span]) <= _LONGEST_CREDIT and bool(_CREDIT.match(fold_to_ascii(text[span[0] : span[1]])))

    paragraphs = paragraph_spans(text)
    opening = takewhile(lambda span: is_rule(span) or is_credit(span), paragraphs)
    return [*opening, *takewhile(is_rule, reversed(paragraphs))]


def _total_length(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)

"""From pages to quizzes: each page gets its work, and each quiz its section. Answers play no part.

A section may run over several pages, on which its summary is told from its analysis.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from qa_corpus.english.text import clean, plain_words
from qa_corpus.ids import normal_title, work_id
from qa_corpus.records import Drops, Place, Question, Quiz
from qa_corpus.sources.fields import check_size
from qa_corpus.support.errors import InputError
from scraping.pages.addresses import address_of
from scraping.pages.parsing import BOLD_LEVEL, Block, Page

_ANOTHER_COPY = "another copy was used"
_UNPLACED = "another version, or a later page saved without its address"

_NOT_CHAPTERS = re.compile(
    r"(?:(?:overall|general|plot|full (?:book|text|play|poem)) )?(?:analysis(?: of .*| and themes)?|summary|overview)"
    r"|genealogy|context|characters?(?: list)?|themes(?: .*)?|motifs|symbols|key facts|important .*(?:quot|terms).*"
    r"|study questions.*|suggest.*(?:reading|topics)|how to cite.*|full (?:book|text|play)|review"
)
_LABEL = re.compile(r"^(?:quick )?quiz(?:zes)?\b[\s:—–-]*|(?:[\s:—–-]{0,5}\b(?:quick )?quiz){1,2}$", re.IGNORECASE)

_ANALYSIS_WORD = r"(?:analys[ie]s|analyis|commentary)\b"
_SUMMARY = re.compile(r"(?:plot )?summary\b|.*[\s:—–]summary:?$", re.IGNORECASE)
_ANALYSIS = re.compile(rf".*\b{_ANALYSIS_WORD}", re.IGNORECASE)
_COMMENTARY = re.compile(r"commentary\b", re.IGNORECASE)
_UNITS = r"(?:chapter|act|scene|book|part|canto|section|letter|stave|volume|episode|line)s?"
_DIVISION = re.compile(rf"(?:{_UNITS}\s+[\w–-]+[\s,]*)+|(?:prologue|epilogue|preface|conclusion)\b", re.IGNORECASE)
# "Analysis: The storm stands for…" leads in. "Analysis of the blood shows…" is prose.
_LEAD_IN = re.compile(rf"((?:overall )?{_ANALYSIS_WORD}|summary)(?:\.?$|\s*[:—–]\s*)", re.IGNORECASE)
# Repair is slow, and curly punctuation alone is never mojibake.
_MAY_NEED_REPAIR = re.compile(r"[^ -~‘’“”–—…]")

_IN_ANALYSIS = "analysis"
_AFTER_GAP = "follows a missing page"
_NOTE = "note before the summary"


@dataclass(frozen=True, slots=True)
class SectionText:
    number: int | None
    name: str
    paragraphs: tuple[str, ...]
    place: Place


def quizzes_of(pages: list[Page], drops: Drops) -> list[Quiz]:
    works: dict[str, list[Page]] = defaultdict(list)
    for page in _with_names(pages):
        if page.address.kind == "other":
            drops.add("page", "neither a section nor a quiz", page.place)
        elif page.title:
            works[work_id(page.title, page.author)].append(page)
        elif page.address.kind != "index":
            drops.add("page", "names no work", page.place)
    return [quiz for own in works.values() for quiz in _work_quizzes(own, drops)]


def _with_names(pages: list[Page]) -> list[Page]:
    """A page that lacks a title or an author takes its guide's, from another page or else from an index."""
    listed = [(address_of(entry.link), entry) for page in pages for entry in page.entries]
    names = {(at.category, at.slug): (entry.title, entry.author) for at, entry in listed if at}
    titled = sorted((page for page in pages if page.title), key=lambda page: bool(page.author))
    names |= {(page.address.category, page.address.slug): (page.title, page.author) for page in titled}
    # The quizzes of 2012 have addresses outside their guides.
    owners = {link.quiz_id: (page.title, page.author) for page in titled for link in page.links if not link.slug}
    named = []
    for page in pages:
        at = page.address
        title, author = (names.get((at.category, at.slug)) if at.slug else owners.get(at.quiz_id)) or ("", "")
        is_same_work = not page.title or (not page.author and normal_title(page.title) == normal_title(title))
        named.append(replace(page, title=title, author=author) if is_same_work else page)
    return named


def _work_quizzes(pages: list[Page], drops: Drops) -> list[Quiz]:
    title, author = pages[0].title, pages[0].author
    sections = _sections_of([page for page in pages if page.address.kind == "section"], drops)
    linked = _linked_sections(pages)
    questions: dict[int, list[Question]] = defaultdict(list)
    unjoined = []
    for copies in _quiz_copies(pages):
        page = copies[0]
        for copy in copies[1:]:
            drops.add("page", _ANOTHER_COPY, copy.place)
        usable = [question for question in page.questions if _fits(question, drops)]
        numbers = linked.get(page.address.quiz_id) or {copy.address.number for copy in copies} - {None}
        name = "" if page.address.name == "quiz" else _chapters_named(page)
        if (index := _home(name, numbers, sections)) is not None:
            questions[index] += usable
        else:
            is_of_section = bool(numbers) or not page.address.name
            unjoined.append(Quiz(title, author, name if is_of_section else "", (), tuple(usable), page.place))
    joined = [
        Quiz(title, author, section.name, section.paragraphs, tuple(questions[index]), section.place)
        for index, section in enumerate(sections)
        if section.paragraphs or questions[index]
    ]
    return joined + unjoined


def _quiz_copies(pages: list[Page]) -> list[list[Page]]:
    copies: dict[object, list[Page]] = defaultdict(list)
    for page in pages:
        if page.questions:
            content = tuple((question.text, question.options, question.label) for question in page.questions)
            is_full_book = page.address.name == "quiz"
            copies[page.address.quiz_id or (page.address.part if is_full_book else content)].append(page)
    return [_newest_first(own) for own in copies.values()]


def _linked_sections(pages: list[Page]) -> dict[str, set[int | None]]:
    """For each quiz id, the sections under whose addresses the guide's own pages offer it."""
    linked: dict[str, set[int | None]] = defaultdict(set)
    for page in (page for page in pages if page.address.kind != "quiz"):
        for link in page.links:
            number = link.number if link.slug else page.address.number
            if link.quiz_id and number is not None:
                linked[link.quiz_id].add(number)
    return linked


def _home(name: str, numbers: set[int | None], sections: list[SectionText]) -> int | None:
    """The id selects a quiz whatever the path, so a quiz's own name counts for more than its address."""
    named = [index for index, section in enumerate(sections) if name and _name_key(section.name) == _name_key(name)]
    placed = [
        index
        for index, section in enumerate(sections)
        if section.number in numbers and not _contradict(name, section.name)
    ]
    if len(named) == 1:
        return named[0]
    candidates = [index for index in placed if index in named] if named else placed if len(numbers) == 1 else []
    return candidates[0] if len(candidates) == 1 else None


def _contradict(name: str, other: str) -> bool:
    """Sections have been renumbered: "Chapter 1" may be "Part 1, Chapter 1", but "Chapters 4-6" is not "5-7"."""
    first, second = (set(re.findall(r"\b(?:\d+|[IVXL]+)\b", each)) for each in (name, other))
    are_alike = {number.isdigit() for number in first} == {number.isdigit() for number in second}
    return are_alike and not (first <= second or second <= first)


def _fits(question: Question, drops: Drops) -> bool:
    try:
        check_size(question.text, list(question.options), question.place)
    except InputError:
        drops.add("question", "past the size limit", question.place)
        return False
    return True


def _name_key(name: str) -> str:
    return " ".join(plain_words(name))


def _chapters_named(page: Page) -> str:
    """The page's name without the word "Quiz", or nothing if that is not a part of the work."""
    name = _LABEL.sub("", page.name)
    return "" if _NOT_CHAPTERS.fullmatch(_name_key(name)) else name


def _newest_first(pages: list[Page]) -> list[Page]:
    return sorted(pages, key=lambda page: page.time, reverse=True)


def _sections_of(pages: list[Page], drops: Drops) -> list[SectionText]:
    groups: dict[int | str, list[Page]] = defaultdict(list)
    number_of = {_name_key(page.name): page.address.number for page in pages if page.address.number is not None}
    for page in pages:
        name, number = _name_key(page.name), page.address.number
        groups[number_of.get(name, name) if number is None else number].append(page)
    order = sorted(groups, key=lambda key: (isinstance(key, str), key))
    return [_section(key if isinstance(key, int) else None, _parts(groups[key], drops), drops) for key in order]


def _parts(copies: list[Page], drops: Drops) -> dict[int, Page]:
    """The newest copy of each page. Each generation broke a section into pages in its own way, so they never mix."""
    # Without addresses, a later page looks like a copy of the first, and may open within the analysis.
    headed_first = sorted(copies, key=lambda page: not any(block.level for block in page.blocks[:1]))
    ranked = sorted(_newest_first(headed_first), key=lambda page: page.address.part)
    parts: dict[int, Page] = {}
    for page in ranked:
        rival = parts.get(page.address.part)
        if rival and not page.time and page.blocks != rival.blocks:
            drops.add("page", _UNPLACED, page.place)
        elif rival or len({page.generation, ranked[0].generation} - {None}) > 1:
            drops.add("page", _ANOTHER_COPY, page.place)
        else:
            parts[page.address.part] = page
    return parts


def _section(number: int | None, parts: dict[int, Page], drops: Drops) -> SectionText:
    first = parts[min(parts)]
    if first.name and not _chapters_named(first):
        drops.add("section", "not a summary of chapters", first.place)
        return SectionText(number, "", (), first.place)
    linked = [link.part for page in parts.values() for link in page.links if link.name == page.address.name]
    for part in range(1, max([*parts, *linked]) + 1):
        if part not in parts:
            position = f"{first.place.position}, page {part}"
            drops.add("page", "missing from its section", Place(first.place.source, position))
    paragraphs = _summary_of(parts, drops)
    if not paragraphs:
        drops.add("section", "no summary", first.place)
    return SectionText(number, first.name, paragraphs, first.place)


@dataclass
class _Reader:
    """`left_out` is the reason to drop the paragraphs that follow, or None within a summary."""

    left_out: str | None = None
    analysis_level: int = 0
    division_levels: dict[str, int] = field(default_factory=dict)

    def meet(self, heading: Block) -> None:
        division = _DIVISION.search(heading.text)
        if _SUMMARY.match(heading.text):
            self.left_out = None
        elif _ANALYSIS.match(heading.text):
            self.left_out, self.analysis_level = _IN_ANALYSIS, heading.level
        elif division and not division.start() and self._resumes(_key(division), heading.level):
            self.left_out = None
        if division and self.left_out is None:
            self.division_levels[_key(division)] = heading.level

    def _resumes(self, division: str, level: int) -> bool:
        """A bare "Chapter V" opens a summary, unless it is a subheading of the analysis."""
        is_in_rank = level <= self.analysis_level or level in self.division_levels.values()
        return self.left_out == _IN_ANALYSIS and is_in_rank and division not in self.division_levels


def _summary_of(pages: Mapping[int, Page], drops: Drops) -> tuple[str, ...]:
    """`pages` are by number. One may open in the middle of the last one's summary or analysis."""
    blocks_of = {part: _with_lead_ins(pages[part].blocks) for part in sorted(pages)}
    if _is_all_commentary(blocks_of):
        blocks_of = {part: [b for b in own if not _is_commentary(b)] for part, own in blocks_of.items()}
    reader, kept = _Reader(), list[str]()
    for part, blocks in blocks_of.items():
        if part > 1 and part - 1 not in pages:
            reader.left_out = _AFTER_GAP
        elif part == 1 and _opens_with_note(blocks):
            reader.left_out = _NOTE
        # A site may answer a page number past the end with a page that it has already given.
        kept += [text for text in _paragraphs(blocks, reader, pages[part].place, drops) if text not in kept]
    return tuple(kept)


def _paragraphs(blocks: list[Block], reader: _Reader, place: Place, drops: Drops) -> list[str]:
    kept, count = [], 0
    for block in blocks:
        if block.level:
            reader.meet(block)
            continue
        count += 1
        if reason := "promotion" if block.is_promotion else reader.left_out:
            drops.add("paragraph", reason, Place(place.source, f"{place.position}, paragraph {count}"))
        elif text := clean(block.text) if _MAY_NEED_REPAIR.search(block.text) else block.text:
            kept.append(text)
    return kept


def _key(division: re.Match[str]) -> str:
    return division[0].lower().strip(" ,")


def _with_lead_ins(blocks: tuple[Block, ...]) -> list[Block]:
    split = []
    for block in blocks:
        lead_in = None if block.level or block.is_promotion else _LEAD_IN.match(block.text)
        rest = block.text[lead_in.end() :] if lead_in else ""
        if lead_in is None:
            split.append(block)
        elif not rest or (_DIVISION.match(rest) and not rest.endswith((".", "”"))):
            split.append(Block(block.text, BOLD_LEVEL))
        else:
            split += [Block(lead_in[1], BOLD_LEVEL), Block(rest)]
    return split


def _is_commentary(block: Block) -> bool:
    return bool(block.level and _COMMENTARY.match(block.text))


def _is_all_commentary(blocks_of: dict[int, list[Block]]) -> bool:
    """Some sections have their summary under "Commentary", and no other."""
    first = next((block for block in blocks_of.get(1, []) if not block.level or _ANALYSIS.match(block.text)), None)
    headings = [block for blocks in blocks_of.values() for block in blocks if block.level]
    has_one = sum(map(_is_commentary, headings)) == 1
    return bool(first and _is_commentary(first)) and has_one and not any(_SUMMARY.match(h.text) for h in headings)


def _opens_with_note(blocks: list[Block]) -> bool:
    first = next((block for block in blocks if block.level), None)
    return bool(first and _SUMMARY.match(first.text))

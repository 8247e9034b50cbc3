"""What readers produce (`Quiz`) and what builders consume (`Corpus`)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from qa_corpus.english.text import Span
from qa_corpus.ids import question_id, work_id

PARAGRAPH_BREAK = "\n\n"
ENTAILMENT_LABELS = ("entailment", "not_entailment")
ENTAILED, NOT_ENTAILED = 0, 1
ABOUT = ("story", "interpretation", "outside")
KINDS = {"detail": 6, "inference": 6, "plot": 9, "occasion": 5, "absence": 4}
"""The kinds of question in a quiz file, and how many of each a whole quiz has."""


@dataclass(frozen=True, slots=True)
class Place:
    source: str
    position: str

    def __str__(self) -> str:
        return f"{self.source}, {self.position}"


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    start: int | None = None
    """Where the section's summary has exactly this text, if the source marks the place."""


@dataclass(frozen=True, slots=True)
class Edit:
    """Words of a book, and what replaces them in the editions where each option is the right one."""

    find: str
    versions: tuple[str, ...]
    decoy: bool = False
    """It puts a wrong option where a careless reader would look, and is no part of the evidence."""


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    options: tuple[str, ...]
    label: int | None
    place: Place
    evidence_paragraph: int | None = None
    model_written: bool = False
    is_pair: bool = False
    """An entailment pair: the text is the hypothesis, and the options are `ENTAILMENT_LABELS`."""
    answers: tuple[Answer, ...] | None = None
    """An open question has these in place of options and a label. There are none where it is unanswerable."""
    passage_hash: str = ""
    """Tells apart open questions whose words mean something else on each passage of a work: "Where is Mary?"."""
    source_id: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The source's other columns, under their own names."""
    read_as: tuple[str, ...] = field(default=(), compare=False)
    """What the id hashes in place of `particulars`: the options before any repair, then a repeat's section."""
    original: "Question | None" = field(default=None, compare=False)
    """As its source has it, where a repair or an erratum changed it."""
    about: str = ""
    """One of `ABOUT`."""
    flag: str = ""
    """Why it may have no one right answer."""
    erratum: str = ""
    """The reason for a flag or a corrected key."""
    kind: str = ""
    edits: tuple[Edit, ...] = ()
    """A question from a quiz file has these. It has no label until an edition is drawn."""
    quotes: tuple[str, ...] = ()
    """The author's own words that a reader needs in order to answer."""
    edition: int | None = None
    evidence: tuple[Span, ...] = ()
    """Where the edition has the quotes and the edits that are not decoys."""
    decoys: tuple[Span, ...] = ()

    def corrected(self, **changes: Any) -> "Question":
        """It keeps its id."""
        return replace(self, original=self.original or self, **changes)

    @property
    def is_open(self) -> bool:
        return self.answers is not None

    @property
    def has_answer(self) -> bool:
        return self.label is not None or self.is_open or bool(self.edits)

    @property
    def particulars(self) -> tuple[str, ...]:
        """What identifies it, besides its work and its text."""
        return (self.passage_hash,) if self.passage_hash else self.options


@dataclass(frozen=True, slots=True)
class Pin:
    """A user's word on a work's book: its volumes in order, or none for "no book"."""

    gutenberg_ids: tuple[int, ...]
    place: Place


@dataclass(frozen=True, slots=True)
class Book:
    """A work's cleaned text. A work in several volumes has them joined, in order."""

    gutenberg_ids: tuple[int, ...]
    text: str
    sha256: str
    linked_by: str
    form: str = ""
    """Such as novel or play, where the source says."""
    flaws: str = ""
    """What is known to be wrong with this edition."""
    headings: tuple[tuple[int, int, str], ...] = ()
    """The offset, depth and text of each heading, where the file marks its own."""
    contents: str = ""
    """The contents lists that were cut from the text, which are evidence of its chapters."""

    @property
    def is_free(self) -> bool:
        """Known to be free to publish: a story of the sample, or a book of `novels`."""
        return self.linked_by in ("sample", "novels")


@dataclass(frozen=True, slots=True)
class Quiz:
    """One source's questions on one section, with the section's summary if that source has it."""

    title: str
    author: str
    section: str
    paragraphs: tuple[str, ...]
    questions: tuple[Question, ...]
    place: Place
    split: str | None = None
    pin: Pin | None = None
    book: Book | None = None
    """The work's book, where the source has it."""

    @property
    def work_id(self) -> str:
        return work_id(self.title, self.author, self.book.sha256 if self.book else " ".join(self.paragraphs))


@dataclass(frozen=True, slots=True)
class Pairing:
    """A raw book and the quizzes that a source paired with it, rightly or not."""

    title: str
    author: str
    text: str
    quizzes: tuple[Quiz, ...]
    place: Place


@dataclass(slots=True)
class Section:
    name: str
    paragraphs: tuple[str, ...]
    questions: list[Question] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return PARAGRAPH_BREAK.join(self.paragraphs)

    @property
    def holds_pairs(self) -> bool:
        return any(question.is_pair for question in self.questions)

    @property
    def holds_open(self) -> bool:
        return any(question.is_open for question in self.questions)


@dataclass(slots=True)
class Work:
    id: str
    title: str
    author: str
    split: str | None = None
    sections: list[Section] = field(default_factory=list)
    book: Book | None = None
    pins: tuple[Pin, ...] = ()

    def id_of(self, question: Question) -> str:
        question = question.original or question
        return question_id(self.id, question.text, question.read_as or question.particulars)


@dataclass(frozen=True, slots=True)
class Candidate:
    gutenberg_id: int | None
    title: str
    author: str
    doubt: str


@dataclass(frozen=True, slots=True)
class Link:
    """What became of the search for one work's book. It holds no path or time, so a build repeats byte for byte."""

    work_id: str
    title: str
    author: str
    status: str
    gutenberg_ids: tuple[int, ...] = ()
    linked_by: str | None = None
    sha256: str | None = None
    files: tuple[str, ...] = ()
    candidates: tuple[Candidate, ...] = ()


@dataclass(frozen=True, slots=True)
class SourceInfo:
    name: str
    sha256: str
    rights: str = "restricted"
    model_written: bool = False
    quiz_files: bool = False
    """Its questions edit their books. Any other model-written source is a demonstration."""


@dataclass(frozen=True, slots=True)
class Drop:
    kind: str
    reason: str
    place: Place


@dataclass(slots=True)
class Drops:
    """Everything that was left out, each with its reason."""

    items: list[Drop] = field(default_factory=list)

    def add(self, kind: str, reason: str, place: Place) -> None:
        self.items.append(Drop(kind, reason, place))

    def counts(self) -> dict[str, dict[str, int]]:
        return counts_by_reason((drop.kind, drop.reason) for drop in self.items)


def counts_by_reason(items: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """From the kind and the reason of each."""
    counts: dict[str, dict[str, int]] = {}
    for (kind, reason), count in sorted(Counter(items).items()):
        counts.setdefault(kind, {})[reason] = count
    return counts


@dataclass(frozen=True, slots=True)
class Change:
    """A repair, a correction or a cut. `subject` is a question's id or a book's title."""

    kind: str
    reason: str
    subject: str
    detail: str


@dataclass(slots=True)
class Source:
    info: SourceInfo
    quizzes: list[Quiz]
    drops: Drops
    pairings: list[Pairing] = field(default_factory=list)


@dataclass(slots=True)
class Corpus:
    works: list[Work]
    sources: list[SourceInfo]
    drops: Drops
    links: list[Link] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @property
    def has_quiz_files(self) -> bool:
        return any(each.edits for work in self.works for section in work.sections for each in section.questions)

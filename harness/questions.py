"""What a scorer is shown, and what is kept from it."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from qa_corpus.english.answers import Words, normal_words, squad_words
from qa_corpus.english.text import Span, paragraphs_over
from qa_corpus.records import Answer
from qa_corpus.sources.passages import WITHHELD


class Key(NamedTuple):
    """What tells apart the questions of one run."""

    id: str
    variant: str = ""

    def __str__(self) -> str:
        return f"{self.id} ({self.variant})" if self.variant else self.id


@dataclass(frozen=True, slots=True)
class Question:
    """All that a system sees. The label, the kind and the evidence are not here, so no system can read them.

    `variant` is empty for a question as the dataset has it. A control has its name there, such as `closed_book`.
    """

    id: str
    context: str
    text: str
    options: tuple[str, ...]
    _: KW_ONLY
    title: str = ""
    author: str = ""
    variant: str = ""

    @property
    def key(self) -> Key:
        return Key(self.id, self.variant)


@dataclass(frozen=True, slots=True)
class Example:
    question: Question
    work_id: str
    label: int
    model_written: bool = False
    chosen_with_answer: bool = False
    answers: tuple[Answer, ...] | None = None
    """A question with no options has these, and its label means nothing."""
    pair_id: str | None = None
    """Shared by the two claims of one of NoCha's pairs."""
    about: str = ""
    flagged: bool = False
    section: Span | None = None
    """The place of the question's chapters, where the context is the whole book."""
    kind: str = ""
    edition: int | None = None
    """Only a question from a quiz file has one."""
    evidence: tuple[Span, ...] = ()
    """Where the context is the whole book, the places of what answers the question."""
    decoys: tuple[Span, ...] = ()
    book_evidence: tuple[Span, ...] = ()
    """The places of the evidence in the book, also where the context is made of `excerpts` of it."""
    excerpts: tuple[Span, ...] | None = None
    from_squad: bool = False

    @property
    def words(self) -> Words:
        """The rule by which an answer in words is compared with the references."""
        return squad_words if self.from_squad else normal_words

    @property
    def sources(self) -> list[Span]:
        """The parts of a whole book that the question is about: its evidence and decoys, or else its chapters."""
        if self.evidence:
            return paragraphs_over(self.question.context, self.evidence + self.decoys)
        return [self.section] if self.section else []

    @property
    def is_demonstration(self) -> bool:
        return self.model_written and self.edition is None

    @property
    def has_key(self) -> bool:
        return self.label != WITHHELD

    @property
    def references(self) -> list[str]:
        return [answer.text for answer in self.answers or ()]

    @property
    def answer_key(self) -> int | list[str]:
        return self.label if self.answers is None else self.references

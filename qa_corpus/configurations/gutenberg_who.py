"""`gutenberg_who`: "Who" questions whose options are all of the book's characters."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

import datasets

from qa_corpus.building.configuration import (
    FLAG,
    NUMBER,
    TEXT,
    TEXTS,
    Configuration,
    Row,
    passage_columns,
    question_columns,
    questions_of,
    work_columns,
)
from qa_corpus.characters import Cast, Character, find_cast
from qa_corpus.configurations.gutenberg import book_columns
from qa_corpus.configurations.open import KEY_WITHHELD, answers_of, stands_alone
from qa_corpus.english.question_kinds import question_word
from qa_corpus.ids import question_id
from qa_corpus.records import Question, Work
from qa_corpus.sources.passages import WITHHELD
from qa_corpus.splits import split_of
from qa_corpus.who_questions import BookPassages, Tagger, Unmatched, character_named, generate_questions

logger = logging.getLogger(__name__)

MAX_CANDIDATES = 500


class Who(Configuration):
    own_settings = ("who_retriever", "retriever_model", "ner_model", "pretraining_questions")
    needs_books = True
    accepts_open_questions = True
    remedy = "It needs books (--books DIR or --mirror URL), and 'Who' questions that a character's name answers."
    columns = Configuration.columns | {"aliases": datasets.List(TEXTS), "mentions": datasets.List(NUMBER)}
    columns |= {
        "answers": TEXTS,
        "answer_coverage": datasets.Value("float64"),
        "generated": FLAG,
        "gutenberg_id": NUMBER,
        "book_text": TEXT,
    }

    def question_drop_reason(self, work: Work, question: Question) -> str | None:
        if question.label == WITHHELD:
            return KEY_WITHHELD
        cast, answers = self.cached(self._match_answers, work)
        if question not in answers:
            return "not a Who question"
        if len(cast) < 2:
            return "the book names fewer than two characters"
        return answer.value if isinstance(answer := answers[question], Unmatched) else None

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        assert work.book is not None
        text, asked, (cast, answers) = work.book.text, questions_of(work), self.cached(self._match_answers, work)
        shared = book_columns(work.book) | {
            "options": [each.name for each in cast],
            "aliases": [each.aliases for each in cast],
            "mentions": [len(each.mentions) for each in cast],
            "answer_coverage": self._answer_coverage[split],
            "book_text": None,
        }
        retriever = None if self.settings.leaves_choice else self.retriever
        passages = BookPassages(text, cast)
        contexts = passages.best([question.text for _, question in asked], retriever)
        for number, ((section, question), spans) in enumerate(zip(asked, contexts, strict=True)):
            row = question_columns(work, section, question) | passage_columns(passages.book, spans, "question") | shared
            # Once for each book: a copy on every row would fill gigabytes when the rows are loaded.
            row["book_text"] = None if number else text
            label = cast.characters.index(answers[question])
            yield row | {"label": label, "answers": _answer_texts(question), "generated": False}
        if split == "train" and self.settings.pretraining_questions:
            for made, answer, span in generate_questions(text, cast, self.settings.pretraining_questions):
                row = work_columns(work) | passage_columns(passages.book, [span]) | shared | {"model_written": False}
                row |= {"id": question_id(work.id, made, ["generated"]), "section": "", "question": made}
                row |= {"about": "story", "flag": "", "erratum": ""}
                yield row | {"label": cast.characters.index(answer), "answers": [answer.name], "generated": True}

    def _match_answers(self, work: Work) -> tuple[Cast, dict[Question, Character | Unmatched]]:
        """The candidates come from the book alone. An answer only picks one of them."""
        assert work.book is not None
        tagger, asked = self._tagger, [question for _, question in questions_of(work) if asks_who(question)]
        cast = _candidates(find_cast(work.book.text, tagger)) if asked else Cast()
        if asked and len(cast) < 2:
            logger.warning("The book of %r names fewer than two characters, so there are none to rank.", work.title)
        return cast, {each: character_named(_answer_texts(each), each.text, cast) for each in asked}

    @cached_property
    def _answer_coverage(self) -> dict[str, float]:
        """For each split: of the questions whose answer is one name, the share whose answer is a candidate."""
        found = defaultdict[str, Counter[bool]](Counter)
        for work in (work for work in self.works.values() if work.book):
            answers = self.cached(self._match_answers, work)[1]
            for _, question in questions_of(work):
                if answers.get(question, Unmatched.NO_NAME) not in (Unmatched.NO_NAME, Unmatched.SEVERAL):
                    usable = self.question_drop_reason(work, question) is None
                    found[split_of(work, question, self.settings.split_by)][usable] += 1
        return {split: counts[True] / counts.total() for split, counts in found.items()}

    @cached_property
    def _tagger(self) -> Tagger | None:
        settings = self.settings
        return Tagger(settings.ner_model, settings.device, settings.trust_remote_code) if settings.ner_model else None


def asks_who(question: Question) -> bool:
    """The options of a quiz file are what its edits vary, so they cannot be replaced by a cast."""
    has_fixed_key = question.label != WITHHELD and not question.edits
    return question_word(question.text) == "who" and has_fixed_key and stands_alone(question)


def _answer_texts(question: Question) -> list[str]:
    return [answer.text for answer in answers_of(question)]


def _candidates(cast: Cast) -> Cast:
    named = {character.name.casefold(): character for character in reversed(cast.characters)}
    kept = [character for character in cast if named[character.name.casefold()] is character]
    return Cast(tuple(kept[:MAX_CANDIDATES]), cast.other_names)

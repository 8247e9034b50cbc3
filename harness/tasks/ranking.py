"""Ranking a book's characters: the higher the right one stands, the better."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, ClassVar

from harness.outputs import Answer, Capabilities
from harness.questions import Example, Key, Question
from harness.settings import TaskSettings
from harness.tasks.breakdown import mean_metric
from harness.tasks.cast import CastQuestion, require_cast
from harness.tasks.predictions import UNANSWERED, Prediction, prediction_of
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows, keyed_examples, sample_over_works, without_context
from harness.tasks.shortlist import SHORTLIST, SHORTLISTED, for_all_options, shortlisted
from harness.tasks.ties import TieOrder, count_ties
from qa_corpus.characters.aliases import Aliases, find_characters
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval.book_text import GAP
from qa_corpus.support.errors import InputError

# What is left of an input once the question and the shortlist are in it.
_USUAL_LENGTH, _WORDS_PER_TOKEN = 512, 0.55


class RankingTask(Task):
    name = "ranking"
    required_columns: ClassVar = {"aliases", "mentions"}
    headline = compared_by = "p_at_1"

    def __init__(self, rows: Rows, limit: int | None, settings: TaskSettings) -> None:
        if settings.control_names or settings.threshold is not None:
            raise InputError(f"{rows.config} takes neither controls nor --threshold. --closed-book is its control.")
        available, self._coverage = ranking_examples(rows)
        self.n_in_split, self._scorer = len(available), Capabilities()
        self._words = int(_WORDS_PER_TOKEN * (settings.max_length or _USUAL_LENGTH))
        self.examples = sample_over_works(available, limit, settings.seed)
        if settings.closed_book:
            self.examples = [without_context(example) for example in self.examples]

    def questions(self, scorer: Capabilities) -> list[Question]:
        self._scorer = scorer
        asked = [require_cast(example.question, "The task") for example in self.examples]
        return [question if scorer.reads_every_option else shortlisted(question, self._words) for question in asked]

    def outcome(self, scored: Mapping[Key, Answer]) -> tuple[list[Prediction], dict[str, Any]]:
        predictions = []
        for example in self.examples:
            own = self._scores_of(require_cast(example.question, "The task"), scored)
            chosen, drawn = self.choice_of(example.question.id, own)
            order, coverage = self.tie_order(example.question.id), self._coverage[example.question.id]
            rank = None if chosen == UNANSWERED else rank_of(example.label, own.scores, order)
            predictions.append(prediction_of(example, own, chosen, rank=rank, answer_coverage=coverage, **drawn))
        shortlist = None if self._scorer.reads_every_option else {"candidates": SHORTLIST, "words": self._words}
        in_context = fmean(map(_context_has_answer, self.examples))
        return predictions, {"answer_in_context": in_context, "shortlist": shortlist, "ties": count_ties(predictions)}

    def _scores_of(self, question: CastQuestion, scored: Mapping[Key, Answer]) -> Answer:
        if question.key in scored:
            return scored[question.key]
        return for_all_options(question, scored[Key(question.id, SHORTLISTED)], self._scorer.logit_scale)

    @staticmethod
    def metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
        ranks = [each.rank if each.rank and each.prediction != UNANSWERED else math.inf for each in predictions]
        credits = {
            "p_at_1": [float(rank == 1) for rank in ranks],
            "p_at_5": [float(rank <= 5) for rank in ranks],
            "mrr": [1 / rank for rank in ranks],
        }
        works, metrics = [each.work_id for each in predictions], dict[str, Any]()
        for name, values in credits.items():
            metrics |= mean_metric(name, values, works)
        # Each row has its split's share, and so stands for that many questions whose answer is a name.
        coverage = 1 / fmean(1 / each.answer_coverage for each in predictions)
        return metrics | {"answer_coverage": coverage, "chance": fmean(1 / len(each.scores) for each in predictions)}


def rank_of(label: int, scores: Sequence[float], order: TieOrder = float) -> int:
    """From 1. Equal scores stand in the `order` by which an option is chosen."""
    equals = sorted((at for at, score in enumerate(scores) if score == scores[label]), key=order)
    return 1 + sum(score > scores[label] for score in scores) + equals.index(label)


def ranking_examples(rows: Rows, generated: bool = False) -> tuple[list[Example], dict[str, float]]:
    """The real questions, or those generated for pretraining, and each one's `answer_coverage`."""
    casts: dict[Any, Any] = {}
    books: dict[str, str] = {}
    kept = []
    for row in rows.rows:
        if isinstance(book := row.get("book_text"), str):
            books[str(row.get("work_id"))] = book
        if bool(row.get("generated")) == generated:
            kept.append(_shared(row, casts))
    if generated and not kept:
        return [], {}
    examples = keyed_examples(replace(rows, rows=kept))
    asked = [
        replace(_with_cast(each.question, row, rows.place), book=books.get(each.work_id, ""))
        for each, row in zip(examples, kept, strict=True)
    ]
    coverage = {row["id"]: row.get("answer_coverage") or 1.0 for row in kept}
    return [replace(each, question=question) for each, question in zip(examples, asked, strict=True)], coverage


def _shared(row: dict[str, Any], casts: dict[Any, Any]) -> dict[str, Any]:
    """A book's rows hold one copy of its aliases."""
    aliases = row.get("aliases")
    is_table = isinstance(aliases, list) and all(isinstance(names, list) and all(names) for names in aliases)
    frozen: Aliases = tuple(map(tuple, aliases or ())) if is_table else ()
    return row | {"aliases": casts.setdefault(frozen, frozen)}


def _with_cast(question: Question, row: dict[str, Any], place: str) -> CastQuestion:
    counts = row.get("mentions")
    counted = isinstance(counts, list) and all(isinstance(count, int) and count > 0 for count in counts)
    if not counted or not len(question.options) == len(row["aliases"]) == len(row["mentions"]):
        raise InputError(
            f"{place}, question {question.id}: a ranking row has a list of `aliases` and a count of `mentions` for "
            "each option. Build the configuration gutenberg_who, or correct the row."
        )
    context = _one_line_a_passage(question.context, row.get("context_spans") or [])
    cast = CastQuestion(question.id, context, question.text, question.options, row["aliases"], tuple(row["mentions"]))
    return replace(cast, title=question.title, author=question.author)


def _one_line_a_passage(context: str, spans: list[dict[str, int]]) -> str:
    """A passage may hold paragraph breaks. A gap mark ends it or, in rows with no marks, its span does."""
    passages, start = [], 0
    for span in spans:
        passages.append(context[start : start + span["end"] - span["start"]])
        start += len(passages[-1]) + len(PARAGRAPH_BREAK)
    if PARAGRAPH_BREAK.join(passages) != context:
        passages = context.split(GAP if GAP in context or len(spans) == 1 else PARAGRAPH_BREAK)
    return PARAGRAPH_BREAK.join(" ".join(passage.split()) for passage in passages)


def _context_has_answer(example: Example) -> bool:
    question = require_cast(example.question, "The task")
    return any(mention.option == example.label for mention in find_characters(question.context, question.aliases))

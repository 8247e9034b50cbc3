"""Running a scorer over questions, a group at a time, so that a kill loses one group at most."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from harness.context.fitter import Fitter, Inputs, by_context
from harness.context.overflows import combined
from harness.endpoints.cost import checked_requests, warn_of_cost
from harness.endpoints.scoring import ServerScorer
from harness.evaluation.workers import Workers
from harness.outputs import Answer, Reply
from harness.questions import Example, Key, Question
from harness.runs.folder import Journal
from harness.scorers.protocol import Scorer, Streaming, checked_answers
from harness.tasks.evidence import in_source, words_in
from harness.tasks.shortlist import SHORTLISTED
from qa_corpus.support.formatting import progress_bar

logger = logging.getLogger(__name__)

_GROUP_CHARACTERS = 24_000
# A context is counted for each question on it, since each makes a prompt of its own.
_CALL_CHARACTERS = 2_000_000
_OPEN_CONTEXTS = 16


class _Reading:
    """Notes in each answer how many words the system was given, and places what it cites in the row's context."""

    def __init__(self, questions: Sequence[Question], examples: Sequence[Example], fitter: Fitter) -> None:
        self._fitter, self._shown = fitter, {question.key: question.context for question in questions}
        self._contexts = {example.question.key: example.question.context for example in examples}
        self._words = lru_cache(_OPEN_CONTEXTS)(lambda text: words_in(text, [(0, len(text))]))

    def fit(self, question: Question) -> tuple[Question, bool]:
        shown, truncated = self._fitter.one_input(question)
        self._shown[question.key] = shown.context
        return shown, truncated

    def noted(self, answers: dict[Key, Answer]) -> dict[Key, Answer]:
        return {key: self._noted(key, answer) for key, answer in self._fitter.noted(answers).items()}

    def _noted(self, key: Key, answer: Answer) -> Answer:
        shown, spans = self._shown.pop(key), answer.context_spans
        if key.variant not in ("", SHORTLISTED):
            return replace(answer, evidence=None)
        context = self._contexts.get(key, shown)
        if answer.evidence and shown != context:
            answer = replace(answer, evidence=in_source(answer.evidence, shown, context, self._fitter.parts[key]))
        if answer.words_given is None:
            answer = replace(answer, words_given=words_in(context, spans) if spans is not None else self._words(shown))
        return answer


def score_questions(
    scorer: Scorer,
    questions: Sequence[Question],
    examples: Sequence[Example],
    journal: Journal,
    fitter: Fitter,
    workers: Workers,
    spent: int = 0,
) -> None:
    """Afterwards, every worker's journal holds the scores of all. A sweep's other cells have `spent` some tokens."""
    _pool(journal, workers)
    waiting = [question for question in questions if question.key not in journal.scored]
    done = len(questions) - len(waiting)
    if done:
        logger.info("Resuming: %d of %d questions are scored already.", done, len(questions))
    fitter.check(waiting)
    contexts = workers.share(by_context(waiting))
    if isinstance(scorer, ServerScorer):
        warn_of_cost(scorer, checked_requests(scorer, contexts))
        scorer.resume(journal_replies(journal), tried_before=journal.seconds > 0, spent=spent)
    reading = _Reading(waiting, examples, fitter)
    total, label = done + sum(map(len, contexts)), "Scoring" + f" (worker {workers.index})" * (workers.count > 1)
    with progress_bar(total=total, initial=done, desc=label, unit="question", disable=not workers.is_first) as progress:
        started = time.perf_counter()
        # A stream has one input for each question, so windows go in groups.
        stream = scorer.stream if isinstance(scorer, Streaming) and not fitter.in_windows else None
        in_groups = (_score_group(scorer, group) for group in _groups(contexts, fitter))
        for scored in stream(contexts, reading.fit) if stream else in_groups:
            journal.add(reading.noted(scored), time.perf_counter() - started)
            started = time.perf_counter()
            progress.update(len(scored))
    _pool(journal, workers)


def journal_replies(journal: Journal) -> list[Reply]:
    return [scored.reply for scored in journal.scored.values() if scored.reply]


def _pool(journal: Journal, workers: Workers) -> None:
    # Through the workers, not their files, so that machines need no shared folder.
    for scored, seconds in workers.gathered((journal.scored, journal.seconds)):
        journal.scored, journal.seconds = journal.scored | scored, max(journal.seconds, seconds)


def _groups(contexts: list[list[Question]], fitter: Fitter) -> Iterator[list[Inputs]]:
    """Questions that are shown one context are never parted."""
    group: list[Inputs] = []
    texts: set[str] = set()
    for questions in contexts:
        for question in questions:
            group.append(fitter.inputs(question))
            texts.update([question.text, *question.options], (shown.context for shown in group[-1].shown))
            may_part = (group[-1].overflowed and not fitter.keeps_together) or question is questions[-1]
            if may_part and sum(map(len, texts)) >= _GROUP_CHARACTERS:
                yield group
                group, texts = [], set()
    if group:
        yield group


def _score_group(scorer: Scorer, group: list[Inputs]) -> dict[Key, Answer]:
    shown = [question for inputs in group for question in inputs.shown]
    scores: dict[int, Answer] = {}
    for call in _calls(shown):
        scores.update(zip(call, checked_answers(scorer, [shown[at] for at in call]), strict=True))
    rows = (scores[at] for at in range(len(shown)))
    return {
        each.key: _scored([next(rows) for _ in each.shown], each.overflowed, bool(each.shown[0].options))
        for each in group
    }


def _calls(shown: Sequence[Question]) -> Iterator[list[int]]:
    """A novel's windows times its questions are too many prompts to hold, so a few windows go at a time."""
    by_text: dict[str, list[int]] = defaultdict(list)
    for at, question in enumerate(shown):
        by_text[question.context].append(at)
    call: list[int] = []
    characters = 0
    for text, places in by_text.items():
        call, characters = call + places, characters + len(text) * len(places)
        if characters >= _CALL_CHARACTERS:
            yield sorted(call)
            call, characters = [], 0
    if call:
        yield sorted(call)


def _scored(windows: list[Answer], overflowed: bool, has_options: bool) -> Answer:
    if has_options:
        best = replace(windows[0], scores=combined([each.scores for each in windows]))
    else:  # Most windows hold no evidence, so any answer goes before none.
        best = max(windows, key=lambda each: (bool(each.text), each.scores[0]))
    counts = ([getattr(each, name) for each in windows] for name in ["input_tokens", "output_tokens"])
    read, written = (None if None in each else sum(each) for each in counts)
    return replace(best, truncated=overflowed, input_tokens=read, output_tokens=written)

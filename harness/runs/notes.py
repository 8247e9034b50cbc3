"""What a reader of a score should know."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from harness.endpoints.tokens import NO_COUNTS
from harness.outputs import Answer, Cause
from harness.questions import Example, Key
from harness.runs.results import Results, judge_name
from harness.tasks.controls import control_notes, needs_options
from harness.tasks.predictions import UNANSWERED, Prediction, with_keys
from harness.tasks.ties import tie_notes
from qa_corpus.building.manifest import as_flags
from qa_corpus.support.formatting import format_price
from qa_corpus.support.intervals import interval_notes

UNTRAINED = "The model's head is untrained, so its scores are noise. Fine-tune it first with `sparknotes-qa train`."
PRICE_NOTE_START = "At your prices, the replies cost"
_COPIED_EVIDENCE = (
    "Every citation is exactly the dataset's own evidence. If it was copied from the dataset, leave it out."
)
_TOKEN_COUNTS = ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens")
_OVERFLOW_NOTES = {
    "retrieve": "kept the context's best passages (--overflow retrieve)",
    "truncate": "kept the context's beginning (--overflow truncate)",
    "windows": "were read in windows (--overflow windows)",
    "around-section": "kept the question's evidence or chapters and the text around them (--overflow around-section)",
}


def reply_counts(all_scored: Mapping[Key, Answer], predictions: list[Prediction]) -> dict[str, Any]:
    """What a model wrote. Replies and tokens include the controls'. Empty for a scorer that writes nothing."""
    replies = [scored.reply for scored in all_scored.values() if scored.reply]
    if not replies:
        return {}
    return {
        "n": len(replies),
        "requests": sum(each.requests or each.number <= 1 for each in replies),
        **unanswered_counts(predictions),
        "models": sorted({each.model for each in replies if each.model}),
        **{name: sum(getattr(each, name) for each in replies) for name in _TOKEN_COUNTS},
    }


def unanswered_counts(predictions: Sequence[Prediction]) -> dict[str, int]:
    causes = [each.cause or "no option" for each in predictions if each.prediction == UNANSWERED and not each.error]
    return {"unanswered": len(causes)} | {cause.replace(" ", "_"): causes.count(cause) for cause in get_args(Cause)}


def overlap_note(overlap: dict[str, int] | None) -> str:
    if not overlap or not any(overlap.values()):
        return ""
    counts = f"{overlap['works']} of these works and {overlap['questions']} of these questions"
    return f"The model was trained on {counts}, which inflates the score."


def build_note(results: Results) -> str:
    return f"The dataset was built with {shlex.join(as_flags(results.build))}."


def authorship_notes(examples: Sequence[Example]) -> list[str]:
    if not (written := sum(each.model_written for each in examples)):
        return []
    caveat = ": a demonstration, not a benchmark" if any(each.is_demonstration for each in examples) else ""
    return [f"{written} of {len(examples)} questions are model-written{caveat}."]


def _selection_notes(results: Results) -> dict[str, object]:
    settings, remaining = results.settings, results.n_selected or results.n_in_split
    unknown, too_long = (results.left_out.get(reason, 0) for reason in ["chapters_unknown", "chapters_too_long"])
    flagged = results.left_out.get("flagged", 0)
    selected, whole = remaining + unknown + too_long + flagged, f"the split's {results.n_in_split}"
    conditions = " ".join(f"--where {shlex.quote(each)}" for each in settings.get("where") or ())
    length = settings.get("shortest_length") or results.max_length
    pool = f"the {remaining} remaining" if remaining < results.n_in_split else whole
    return {
        f"{conditions} selected {selected} of {whole} questions.": conditions,
        f"The dataset was filtered: it has {selected} of {whole} questions.": not conditions
        and selected < results.n_in_split,
        f"{flagged} of {selected} questions are left out, because the errata flag them as faulty.": flagged,
        f"{unknown} of {selected} questions are left out, because their chapters are unknown.": unknown,
        f"{too_long} of {selected} questions are left out, because their chapters are past {length} tokens.": too_long,
        f"This is a sample of {results.n} of {pool} questions.": results.n < remaining,
    }


def _judge_notes(results: Results, examples: Sequence[Example], predictions: list[Prediction]) -> dict[str, object]:
    judge, n, is_hidden = judge_name(results.settings), results.n, results.settings.get("hide_options")
    unclear = sum(bool(each.verdict and each.verdict["is_unclear"]) for each in predictions)
    unfit = is_hidden and sum(needs_options(each.question.text, each.question.options) for each in examples)
    return {
        f"The options were hidden. The judge, {judge}, matched each answer to an option or to none.": is_hidden,
        f"The judge of judged accuracy is {judge}.": judge and not is_hidden,
        f"The judge gave no clear verdict on {unclear} of {n} answers, which count as wrong.": unclear,
        f"{unfit} of {n} questions refer to their options, and may have no answer without them.": unfit,
    }


def _cites_the_key(examples: Sequence[Example], predictions: Sequence[Prediction]) -> bool:
    """As when a column of predictions is added to the dataset's own rows."""
    cited = {each.id: each.evidence for each in predictions if each.evidence}
    keys = {each.question.id: list(map(list, each.book_evidence)) for each in examples}
    return bool(cited) and all(spans == keys.get(question) for question, spans in cited.items())


def run_notes(results: Results, examples: Sequence[Example], predictions: list[Prediction]) -> list[str]:
    flagged = sum(each.flagged for each in examples)
    _, refused, cut_off, no_option = unanswered_counts(with_keys(predictions)).values()
    silent = sum(each.prediction == "" and bool(each.references) for each in predictions)
    is_unusual = results.build not in ({}, {"edition": 0})
    dropped = sum(each.server_truncated for each in predictions)
    n, cut, leaked = results.n, results.truncated - dropped, results.chosen_with_answer
    controls = [reply for each in predictions for reply in each.control_replies.values()]
    lost = sum(bool(each.cause or each.error) for each in controls)
    overlap = overlap_note(results.training_overlap)
    unanswered = "replies named no option" if results.replies else "questions got no answer"
    if results.settings.get("hide_options"):
        unanswered = "answers matched no option"
    failure = next((each.error.splitlines()[-1][:200] for each in predictions if each.error), "")
    retry = "" if results.model_kind == "predictions" else " --resume asks them again."
    served = results.replies.get("models", [])
    shortened = f"inputs were past {results.max_length} tokens, and {_OVERFLOW_NOTES.get(results.overflow)}"
    if results.max_length is None:
        shortened = "contexts were read in passages that the system chose itself"
    if not results.is_scored:
        keys = "The answer keys are withheld, so there is no metric. The answers are in predictions.jsonl."
    else:
        keys = f"The keys of {results.withheld} of {n} questions are withheld. Only the others are scored."
    notes = {
        keys: results.withheld,
        build_note(results): is_unusual,
        **dict.fromkeys(authorship_notes(examples), True),
        UNTRAINED: results.untrained_head,
        overlap: overlap,
        **_selection_notes(results),
        f"The model reads a context of any length, so --max-length {results.settings.get('max_length')} did nothing "
        "to shorten it. On whole books, --overflow around-section does.": results.max_length_unused,
        "Closed book: the model saw no context.": results.closed_book,
        **_judge_notes(results, examples, predictions),
        f"{cut} of {n} {shortened}.": cut,
        f"The server dropped part of {dropped} of {n} inputs. Give it a larger context, or set --max-length.": dropped,
        f"{silent} of {n} answers are empty.": silent,
        f"{refused} of {n} questions were refused, and count as wrong.": refused,
        f"{cut_off} of {n} replies were cut off, and count as wrong. Raise --max-new-tokens.": cut_off,
        f"{no_option} of {n} {unanswered}, and count as wrong.": no_option,
        f"{results.failed} of {n} questions failed, and count as wrong.{retry} The first error: {failure}": (
            results.failed
        ),
        _COPIED_EVIDENCE: _cites_the_key(examples, predictions),
        f"{lost} of the controls' {len(controls)} replies have no answer, and count as wrong.": lost,
        f"{flagged} of {n} questions are flagged in the errata as doubtful, and are scored as they stand.": flagged,
        f"The server answered as several models: {', '.join(served)}.": len(served) > 1,
        f"{leaked} of {n} contexts were chosen with the answer key, which inflates the score.": leaked,
    }
    found = [note for note, applies in notes.items() if applies] + tie_notes(predictions)
    return (
        found
        + control_notes(results.controls, n - results.withheld)
        + interval_notes(results.works) * results.is_scored
    )


def cost_notes(results: Results) -> list[str]:
    size, cost = results.settings.get("questions_per_request", 1), getattr(results, "cost", None)
    is_uncounted = results.scorer == "endpoint" and results.replies.get("prompt_tokens") == 0
    notes = {
        f"Each request asked up to {size} questions. That is another system than one question a request.": size > 1,
        NO_COUNTS: is_uncounted and results.replies.get("refused", 0) < results.n,
        f"{PRICE_NOTE_START} {format_price(cost or 0)}.": cost is not None,
    }
    return [note for note, applies in notes.items() if applies]


def retrieval_notes(results: Results, examples: Sequence[Example]) -> list[str]:
    has_options, unmarked = results.search and results.search.query_has_options, results.n_in_split - results.n
    notes = {
        "The query held the options as well as the question.": has_options,
        "The query held the question alone, without the options.": not has_options,
        build_note(results): results.build not in ({}, {"edition": 0}),
        f"{unmarked} of {results.n_in_split} questions are left out, because their evidence is not marked.": unmarked,
    }
    found = [note for note, applies in notes.items() if applies]
    return found + authorship_notes(examples) + interval_notes(results.works)

"""The same questions asked again with something taken away or moved, to show what a score rests on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.outputs import Answer
from harness.questions import Key, Question
from harness.settings import TaskSettings
from harness.tasks.breakdown import mean_metric
from harness.tasks.predictions import UNANSWERED, Prediction, StoredReply, reply_fields, verdict_fields
from harness.tasks.protocol import chosen_option
from harness.tasks.ties import drawn_order
from qa_corpus.support.intervals import paired_difference
from qa_corpus.support.storage import hash_fraction


def controls_of(question: Question, names: Sequence[str]) -> list[str]:
    """A question with an option such as "Both A and B" is not reordered."""
    return [name for name in names if name != "reordered" or not depends_on_order(question.options)]


def control_questions(question: Question, settings: TaskSettings) -> list[Question]:
    order = _new_order(question, settings.seed)
    changed = {
        "closed_book": replace(question, context=""),
        "options_only": replace(question, context="", text="", title="", author=""),
        "reordered": replace(question, options=tuple(question.options[index] for index in order)),
    }
    names = controls_of(question, settings.control_names)
    return [replace(changed[name], variant=name) for name in names]


def control_predictions(question: Question, scored: Mapping[Key, Answer], settings: TaskSettings) -> dict[str, Any]:
    """Each is the chosen option's place in the dataset's own order."""
    own = {name: scored[Key(question.id, name)] for name in controls_of(question, settings.control_names)}
    if "reordered" in own:
        placed = sorted(zip(_new_order(question, settings.seed), own["reordered"].scores, strict=True))
        own["reordered"] = replace(own["reordered"], scores=[score for _, score in placed])
    chosen = {name: chosen_option(each, drawn_order(question.id)) for name, each in own.items()}
    replies = {name: reply_fields(each.reply, chosen[name]) for name, each in own.items() if each.reply}
    replies |= {name: {"error": each.error} for name, each in own.items() if each.error}
    replies |= {name: replies.get(name, {}) | verdict_fields(each) for name, each in own.items() if each.verdict}
    return {name: value for name, value in {"controls": chosen, "control_replies": replies}.items() if value}


def stored_scores(prediction: Prediction, seed: int) -> dict[Key, Answer]:
    """What a prediction and its controls were made from, by key. Of a control's scores, the choice is left."""
    count, scored = len(prediction.scores), {Key(prediction.id): prediction.as_answer()}
    question = Question(prediction.id, "", "", ("",) * count)
    for name, chosen in prediction.controls.items():
        order = _new_order(question, seed) if name == "reordered" else range(count)
        stored = prediction.control_replies.get(name, StoredReply())
        scored[Key(question.id, name)] = Answer(
            scores=[float(index == chosen) for index in order],
            text=stored.answer_text or "",
            reply=stored.as_reply(),
            verdict=stored.verdict,
            error=stored.error,
            declined=chosen == UNANSWERED,
        )
    return scored


def control_results(predictions: Sequence[Prediction], names: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """For the controls that the predictions have, and for any in `names` that every question was left out of."""
    results = {}
    for name in sorted({*names, *(name for each in predictions for name in each.controls)}):
        asked = [each for each in predictions if name in each.controls]
        left_out = {"left_out": len(predictions) - len(asked)} if len(asked) < len(predictions) else {}
        results[name] = (_control_result(name, asked) if asked else {}) | left_out
    return results


def _control_result(name: str, predictions: Sequence[Prediction]) -> dict[str, Any]:
    works = [each.work_id for each in predictions]
    pairs = [(each.prediction, each.controls[name], each.label) for each in predictions]
    accuracy = mean_metric("accuracy", [float(control == label) for _, control, label in pairs], works)
    if name == "reordered":
        same = [float(main == control != UNANSWERED) for main, control, _ in pairs]
        return accuracy | mean_metric("same_answer", same, works)
    gains = [(main == label) - (control == label) for main, control, label in pairs]
    return accuracy | {"gain": paired_difference(gains, works)}


def control_notes(controls: Mapping[str, Mapping[str, Any]], questions: int) -> list[str]:
    left_out = controls.get("reordered", {}).get("left_out", 0)
    reason = "because an option names others by their place (such as: Both A and B, All of the above)"
    return [f"{left_out} of {questions} questions are left out of the reordered control, {reason}."] * bool(left_out)


def _new_order(question: Question, seed: int) -> list[int]:
    """A rotation, because it moves every option."""
    count = len(question.options)
    shift = 1 + int(hash_fraction("reordered", seed, question.id) * (count - 1))
    return [(index + shift) % count for index in range(count)]


_OPTION = r"(?:options?|answers?|choices?|alternatives?)"
_FEW = r"(?:two|three|four)"
_END = r"(?=\W*$|\s+(?:only|are|is)\b)"
_JOINED = r"\s*(?:,?\s*(?:and|n?or|but not|as well as|[&+/])|,)\s*"
_LETTER = r"(?<![\w'’.-])[(\[]?[A-H]\.?[)\]]?(?![\w'’-])"
_DIGIT = r"[(#]?[1-8]\)?"
_REFERENCE = re.compile(
    "|".join(
        [
            rf"\b(?:the|all|none|both|neither|of)\s+(?:{_FEW}\s+)?(?:{_OPTION}\s+)?(?:above|below|foregoing)\b"
            r"(?!\s+(?:the|a|an|his|her|their|its|him|them)\b)",
            r"\b(?:all|none|both|neither)\s+(?:of\s+)?(?:them\s+above|the\s+aboves|the\s+\w+s\s+above)\W*$",
            rf"\b(?:{_OPTION}|listed|mentioned)\s+(?:above|below)\b|\babove\s+{_OPTION}\b",
            rf"\b(?:first|second|third|last|previous|preceding|following|next)\s+(?:{_FEW}\s+)?{_OPTION}\b",
            rf"\bof\s+the\s+(?:previous|preceding|following){_END}",
            rf"^(?:(?:both|neither|either)\s+of\s+|only\s+)?the\s+(?:first|last)\s+{_FEW}{_END}",
            # "A and a dog" joins no letters, so a last "a" must end the list.
            rf"{_LETTER}{_JOINED}(?!(?-i:a)\s+(?!are\b|only\b)\w){_LETTER}",
            rf"\b(?:{_OPTION}|only|same as|except|all but)\s+{_LETTER}{_END}|^{_LETTER}\s+only{_END}",
            rf"^(?:(?:both|neither|either|only|{_OPTION})\s+)?{_DIGIT}(?:,\s*{_DIGIT})*,?\s+(?:and|n?or|&)\s+{_DIGIT}{_END}",
        ]
    ),
    re.IGNORECASE,
)
_ASKS_AMONG = re.compile(r"\bof (?:these|the following)\b|\bwhich (?:statement|option)|\bexcept\W*$", re.IGNORECASE)


def needs_options(question: str, options: Sequence[str]) -> bool:
    """Whether it may have no answer without them, as "Which of these is not..." has."""
    return bool(_ASKS_AMONG.search(question)) or depends_on_order(options)


def depends_on_order(options: Sequence[str]) -> bool:
    return any(_REFERENCE.search(" ".join(option.split())) for option in options)

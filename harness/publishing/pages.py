"""What the report and the leaderboard share: rendering a page that needs no other file, and explaining its figures."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.publishing import labels
from harness.publishing.labels import figure_columns, floor_of, metric_name
from harness.runs.comparison import LEVEL
from harness.runs.results import Results
from harness.systems.novel_reader import NAME as NOVEL_READER
from harness.tasks import TASKS
from harness.tasks.ranking import RankingTask
from qa_corpus.support.formatting import counted, format_p_value

GENERATOR = '<meta name="generator" content="sparknotes-qa">'

_TERMS = {
    "accuracy": "The share of the questions that were answered rightly.",
    "F1": "A mean of precision and recall, from 0 to 1. It counts words for an answer in words, and pairs for "
    "entailment.",
    "P@1": "How often the right character was ranked first.",
    "interval": "The figures in brackets: the range in which the score would probably (95%) lie on other works like "
    "these. Works are the unit, because questions on one work are not independent.",
    "chance": "What a random guess would score.",
    "tied with": f"The ranks of the systems whose difference from this one could be chance (p ≥ {LEVEL} in a paired "
    "test over works, not adjusted for the number of pairs).",
    "against A": "This run's score less that of run A, on the same questions. p is how often chance alone would "
    f"give so large a difference. Under {LEVEL}, the difference is called real.",
    "tokens read": "The input tokens for one question, on average, over all of a system's requests. Self-reported: the "
    "system gave the figure itself, and the harness could not check it. Estimated: nobody counted, so this is four "
    "tokens for every three words that the system was given, whether or not it read them.",
    "tokens written": "The output tokens for one question, on average.",
    "cost": "What one question cost, on average, in the currency that the system or its owner used.",
    "evidence recall": "The share of a question's evidence that was in what the system cited or, if it cites nothing, "
    "in what it was given. Under it is the length of that text.",
    "closed book": "Accuracy with no context: what the model remembers or can guess.",
    "reading adds": "Accuracy less closed-book accuracy: what the context is worth to the model.",
    "options only": "Accuracy with neither context nor question.",
    "same answer reordered": "How often the answer stays the same when the options are put in another order.",
}


class Grouping(NamedTuple):
    """How the report explains one of its plots."""

    title: str
    note: str = ""
    meanings: Mapping[str, str] = {}


_GROUPINGS = {
    "work": Grouping("work"),
    "kind": Grouping(
        "kind of question",
        "The quiz's writer gave each question its kind, by what a reader must do.",
        {
            "detail": "find one passage, which gives the answer in other words.",
            "inference": "find one passage, which only implies the answer.",
            "plot": "work out who or what is meant, from events far from the answer.",
            "occasion": "keep count through the book, to find the third visit or the last letter.",
            "absence": "know which one of four something is never true of.",
        },
    ),
    "about": Grouping(
        "what the question is about",
        "Keyword rules tell this from the question's words, and are sometimes wrong.",
        {
            "story": "what happens in the work.",
            "interpretation": "its themes, symbols or style.",
            "outside": "its author or its publication, which the text may not tell.",
        },
    ),
    "question_word": Grouping("question word", "The word with which a question asks. “Other” has none of these."),
}

_WRITTEN = "1 for the option that its written reply chose, and 0 for the others"
# By scorer or, for a baseline, by its name.
_SCORES = {
    "choice": "the model's logit for the option, which can be compared only within a question",
    "nli": "the log-odds that the context entails the option, so 0 is an even chance",
    "letters": "the log-probability of the option's letter, so the nearer to 0, the likelier",
    "likelihood": "the log-probability of the option's text, so the nearer to 0, the likelier",
    "likelihood-norm": "the log-probability of the option's text for each character, so the nearer to 0, the likelier",
    "embedding": "the option's cosine similarity, from -1 to 1, with the sentence of the context that is most like it",
    "generate": _WRITTEN,
    "endpoint": _WRITTEN,
    "baseline:random": "a random number from 0 to 1",
    "baseline:longest": "the option's length in characters",
    "baseline:overlap": "the share of the option's words that are in the context",
    "baseline:book-frequency": "the number of times that the book mentions the character",
    "baseline:context-frequency": "the number of times that the context mentions the character",
    "baseline:shortlist": "the logarithm of the character's mentions, with a bonus for those in the context",
    "baseline:character-ranker": "a weighted sum of the evidence for the character in the whole book",
}
_READ = "the option's log-probability among the options, after the reader's search of the whole text"
_RANKED = "the character's log-probability, from the character ranker's evidence and the reading model's scores"
_OWN_SCORE = "the number that the system gave the option, or 1 for its choice if it gave no numbers"


def render(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """`scripts` are joined into the one script that the page's security policy lets run."""
    environment = Environment(
        loader=PackageLoader("harness.publishing"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": lambda share: f"{share:.2%}", "counted": counted, "p_value": format_p_value}
    environment.globals |= {"labels": labels, "generator": GENERATOR, "groupings": _GROUPINGS}
    environment.globals |= {
        each.__name__: each for each in [verdict, judgement, difference_sentence, glossary, terms_in]
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    sources = [(files("harness.publishing") / "templates" / name).read_text(encoding="utf-8") for name in scripts]
    code = "\n".join(['"use strict";', *sources]) if sources else ""
    script_hash = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return environment.get_template(template).render(script=code, script_hash=script_hash, **values)


def score_meaning(results: Results) -> str:
    """What the number beside an answer is, in the list of questions."""
    task = TASKS[results.task]
    if task.in_words:
        return "the F1 of its answer's words against the key's, from 0 to 1"
    if task.holds_pairs:
        return f"its evidence for entailment, which counts as entailed above {results.threshold or 0:.4g}"
    if results.shortlist:
        return "the model's score for a shortlisted character, added to a score for being mentioned often"
    if results.model.startswith(NOVEL_READER) and not results.replies:  # A writing or served model has its own scores.
        return _RANKED if task is RankingTask else _READ
    meaning = _SCORES.get(results.model if results.source.is_baseline else results.scorer, _OWN_SCORE)
    if results.truncated and results.overflow == "windows":
        return f"{meaning}. For a context read in windows, it is the option's best lead over the options' mean"
    return meaning


def verdict(paired: dict[str, Any]) -> str:
    if paired["p"] is None:
        return "cannot be tested"
    return "a real difference" if paired["p"] < LEVEL else "could be chance"


def judgement(p: float | None) -> str:
    if p is None:
        return "With one work, there is no telling whether a difference is real."
    if p < LEVEL:
        return f"That is a real difference: chance alone would seldom give it ({format_p_value(p)})."
    return f"These questions show no real difference: it could be chance ({format_p_value(p)})."


def difference_sentence(paired: dict[str, Any], other: str) -> str:
    """A sentence that lacks its subject."""
    gap = paired["difference"]
    size = f"{abs(gap):.3f} {'higher' if gap > 0 else 'lower'} than" if round(gap, 12) else "the same as"
    return f"scores {size} {other}. {judgement(paired['p'])}"


def terms_in(systems: Sequence[dict[str, Any]], metric: str) -> set[str]:
    """Those that a table of these systems shows."""
    terms = {metric_name(metric), *figure_columns(systems)}
    if any(system["metrics"].get(f"{metric}_interval") for system in systems):
        terms.add("interval")
    if any(system.get("against_best") for system in systems):
        terms.add("against A")
    if floor := floor_of(systems[0]["metrics"]):
        terms.add(floor[0])
    return terms


def glossary(terms: Iterable[str]) -> dict[str, str]:
    wanted = set(terms)
    return {term: meaning for term, meaning in _TERMS.items() if term in wanted}

"""A run's results, or a dry run's prompt and counts, for the terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from qa_cli.printing import aligned, printable, with_difference, with_interval
from qa_corpus.support.formatting import counted, format_price

if TYPE_CHECKING:
    from harness.runs.results import Results


_GROUPINGS = {"category": "keywords in the question", "about": "what the question is about"}


def describe_run(returned: dict[str, Any]) -> str:
    """From what `run_evaluation` returns."""
    from harness.publishing.labels import named_settings
    from harness.runs.results import Results

    results = Results.model_validate(returned)
    noun, figures = _TASKS[results.task]
    where = f", where {' and '.join(conditions)}" if (conditions := results.settings.get("where")) else ""
    split = ", ".join([results.split, *named_settings(results.build)])
    lines = [
        f"{results.name or results.model} on {results.config}, {split}{where}: {counted(results.n, noun)}, "
        f"{counted(results.works, 'work')}, scorer {results.scorer}",
        *(figures(results) if results.is_scored else []),
        *(f"Note: {note}" for note in results.notes),
        *_reading(results),
        *([_tokens(results.replies)] if results.replies else []),
        *(_breakdown(results) if results.task == "choice" and results.is_scored else []),
        f"Run folder: {returned['run_folder']}",
    ]
    return printable("\n".join(lines))


def _reading(results: "Results") -> Iterator[str]:
    if (metrics := results.metrics).get("evidence_recall") is not None:
        source = "that it cited" if results.evidence_from == "cited" else "that it was given"
        recall = _figure(metrics, "evidence_recall")
        yield f"evidence recall {recall}, in the {metrics['words_cited']:,.0f} words {source}"
    if usage := results.usage:
        counts = {"input tokens": usage.input_tokens, "output tokens": usage.output_tokens}
        spent = [f"{count:,.0f} {name}" for name, count in counts.items() if count is not None]
        if usage.cost is not None:
            spent.append(f"a cost of {format_price(usage.cost)}")
        if spent:
            yield f"for each question: {', '.join(spent)}{', as the system reported' if usage.self_reported else ''}"


def _breakdown(results: "Results") -> Iterator[str]:
    """Where a quiz names each question's kind, the groupings by keyword stay in results.json."""
    groupings = results.breakdown
    for name in ["kind"] if groupings.get("kind") else filter(groupings.get, groupings):
        yield f"\nAccuracy by {_GROUPINGS.get(name, name.replace('_', ' '))}:"
        parts = groupings[name].items()
        yield aligned([f"  {each}", counted(part["n"], "question"), _figure(part, "accuracy")] for each, part in parts)
    yield ""


def _tokens(replies: dict[str, Any]) -> str:
    cached, reasoning = (
        f" ({replies[f'{kind}_tokens']:,} {kind})" if replies.get(f"{kind}_tokens") else ""
        for kind in ["cached", "reasoning"]
    )
    return (
        f"{counted(replies.get('requests', replies['n']), 'request')}: {replies['prompt_tokens']:,} prompt tokens"
        f"{cached} and {replies['completion_tokens']:,} completion tokens{reasoning}"
    )


def _figure(values: dict[str, Any], name: str) -> str:
    return with_interval(values[name], values[f"{name}_interval"])


def _headline(metrics: dict[str, Any], name: str, baseline: str) -> str:
    return f"{_figure(metrics, name)} ({'95% interval over works; ' * bool(metrics[f'{name}_interval'])}{baseline})"


def _choice(results: "Results") -> Iterator[str]:
    metrics = results.metrics
    yield "accuracy " + _headline(metrics, "accuracy", f"chance {metrics['chance']:.3f}")
    if "pair_accuracy" in metrics:
        baseline = f"{counted(metrics['pairs'], 'pair')}; chance {metrics['pair_chance']:.3f}"
        yield "pair accuracy " + _headline(metrics, "pair_accuracy", baseline)
    for name, control in results.controls.items():
        if "accuracy" not in control:  # Every question was left out of it, as a note says.
            continue
        if name == "reordered":
            detail = f"the same answer in {_figure(control, 'same_answer')}"
        else:
            detail = f"{'reading' if name == 'closed_book' else 'the rest'} adds {with_difference(control['gain'])}"
        yield f"{name.replace('_', ' ')} {_figure(control, 'accuracy')}; {detail}"


def _entailment(results: "Results") -> Iterator[str]:
    metrics = results.metrics
    yield "F1 " + _headline(metrics, "f1", f"always entailed {metrics['always_entailed_f1']:.3f}")
    yield f"precision {metrics['precision']:.3f}, recall {metrics['recall']:.3f}"
    yield f"accuracy {_figure(metrics, 'accuracy')} (majority class {metrics['majority_accuracy']:.3f})"
    yield f"threshold {results.threshold:.3f}, from {results.threshold_from}"
    if metrics["questions"]:
        yield f"best option of {counted(metrics['questions'], 'question')}: {_figure(metrics, 'question_accuracy')}"


def _text(results: "Results") -> Iterator[str]:
    metrics = results.metrics
    unanswerable = results.n - metrics["answerable"]
    baseline = f"never answering {metrics['no_answer_f1']:.3f}" if unanswerable else "every question has an answer"
    yield "F1 " + _headline(metrics, "f1", baseline)
    yield f"exact match {_figure(metrics, 'exact_match')}"
    if "judged_accuracy" in metrics:
        yield f"judged accuracy {_figure(metrics, 'judged_accuracy')}"
    if unanswerable and metrics["answerable"]:
        figures = f"F1 {_figure(metrics, 'answerable_f1')}, exact match {metrics['answerable_exact_match']:.3f}"
        yield f"{metrics['answerable']:,} answerable: {figures}"
        yield f"{unanswerable:,} unanswerable: {metrics['unanswerable_accuracy']:.3f} left unanswered"
    if results.threshold is not None:
        yield f"threshold {results.threshold:.3f}, from {results.threshold_from}"


def _ranking(results: "Results") -> Iterator[str]:
    metrics = results.metrics
    for name, shown in {"p_at_1": "P@1", "p_at_5": "P@5", "mrr": "MRR"}.items():
        yield f"{shown} {_figure(metrics, name)}"
    yield (
        f"The answer is a candidate for {metrics['answer_coverage']:.1%} of the questions that one name answers. "
        "Only those are scored."
    )
    yield f"The context mentions the answer for {results.answer_in_context:.1%} of them."
    if shortlist := results.shortlist:
        yield (
            f"The model reordered the {shortlist['candidates']} best candidates of baseline:shortlist, and read up to "
            f"{shortlist['words']:,} words of context. --max-length sets how many."
        )


_TASKS = {
    "ranking": ("question", _ranking),
    "text": ("question", _text),
    "choice": ("question", _choice),
    "entailment": ("pair", _entailment),
}


_DETAILS = {
    "counted_by_option": "That is one for each option. vLLM and llama.cpp get up to one for each token of an option.",
    "is_budget": "That is the agent's whole budget, which it may not use up. It sends several requests for a question.",
    "truncated": "{:,} of the requests would be shortened to --max-length.",
    "cacheable_tokens": "About {:,} of the tokens repeat a text, and may come from the server's cache.",
    "price": "The prompts cost about {} without a cache.",
    "price_with_cache": "They cost about {} if every repeated text comes from the cache.",
    "price_per_1000_reply_tokens": "Replies of 1,000 tokens each, thought included, would add {}.",
}


def describe_dry_run(found: dict[str, Any]) -> str:
    turns = [f"[{turn['role']}]\n{turn['content']}\n" for turn in found["prompt"]]
    total = f"{counted(found['requests'], 'request')}, with about {found['prompt_tokens']:,} prompt tokens."
    shown = {name: format_price(value) if name.startswith("price") else value for name, value in found.items()}
    details = [line.format(shown[name]) for name, line in _DETAILS.items() if found.get(name)]
    return printable("\n".join([*turns, f"Dry run: nothing was sent. {total}", *details]))

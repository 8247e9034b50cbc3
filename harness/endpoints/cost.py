"""What a run against an endpoint will take, and what it took."""

import logging
import sys
from collections.abc import Iterable, Sequence
from math import ceil
from statistics import fmean
from typing import Any

from harness.endpoints.prompt_cache import lacks_cache
from harness.endpoints.scoring import ServerScorer
from harness.endpoints.tokens import context_tokens
from harness.outputs import Reply
from harness.questions import Question
from harness.scorers.protocol import Fit
from harness.settings import EndpointSettings
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import format_price

logger = logging.getLogger(__name__)

LARGE_RUN_TOKENS = 10_000_000
_SUGGESTED_QUESTIONS = 30
_PRICED_TOKENS = 1_000_000
_SHORTENED_FOR_A_TEXT = 4
# OpenAI and Anthropic both charge 1.25 times the input price for a token that is written to the cache.
_CACHE_WRITE_SURCHARGE = 0.25


def checked_requests(scorer: ServerScorer, contexts: Sequence[list[Question]]) -> list[list[Question]]:
    """For each context, what each of its requests asks."""
    settings, bundled = scorer.settings, list(map(scorer.bundled, contexts))
    if settings.questions_per_request == 1:
        return bundled
    if scorer.overflow != "truncate" and not all(scorer.fits(each) for context in bundled for each in context):
        raise InputError(
            f"A text and its questions are past --max-length {scorer.max_length}, and with --questions-per-request "
            "only --overflow truncate can shorten it. Choose that, raise --max-length, or ask one question a request."
        )
    if contexts and sum(map(len, bundled)) == sum(map(len, contexts)):
        logger.warning("No two of these questions share a text, so --questions-per-request saves nothing.")
    return bundled


def estimate(scorer: ServerScorer, requests: Sequence[list[Question]], fit: Fit) -> dict[str, Any]:
    """The result of a dry run. Its `prompt` is the first on the shortest text."""
    tokens = cacheable = written = truncated = 0
    for questions in requests:
        whole = [size for question in questions if scorer.fits(question) for size in _sizes(scorer, question)]
        tokens += sum(whole)
        repeats = [min(size, context_tokens(questions[0].context)) for size in whole[1:]]
        if long := [question for question in questions if not scorer.fits(question)]:
            # Retrieval is slow, and fills the same limit for each question, so a few stand for the rest.
            sample = long[:: ceil(len(long) / _SHORTENED_FOR_A_TEXT)]
            shortened = [scorer.request(*fit(question)) for question in sample]
            tokens += round(len(long) * fmean(request.tokens for request in shortened))
            truncated += (sent := sum(map(scorer.requests_for, long)))
            if scorer.overflow == "truncate":
                cut = shortened[0].question
                repeats += (sent - 1) * [min(context_tokens(cut.context), *_sizes(scorer, cut))]
        cacheable += sum(repeats)
        written += max(repeats, default=0) if scorer.pays_to_cache else 0
    settings, count = scorer.settings, sum(scorer.requests_for(each) for questions in requests for each in questions)
    if lacks_cache(settings.endpoint or "") or scorer.capabilities.searches:
        cacheable = 0
    found = {"requests": count, "prompt_tokens": tokens, "cacheable_tokens": cacheable, "truncated": truncated}
    if count > sum(map(len, requests)):
        found["counted_by_option"] = True
    if scorer.capabilities.searches:
        found["is_budget"] = True
    prices = {}
    if settings.input_price is not None:
        prices["price"] = price([Reply(prompt_tokens=tokens)], settings)
    if settings.cached_input_price is not None:
        counts = Reply(prompt_tokens=tokens, cached_tokens=cacheable, cache_write_tokens=written)
        prices["price_with_cache"] = price([counts], settings)
    if settings.output_price is not None:
        prices["price_per_1000_reply_tokens"] = price([Reply(completion_tokens=1000 * count)], settings)
    shown = min((questions[0] for questions in requests), key=lambda each: (not each.context, len(each.context)))
    return found | prices | {"prompt": scorer.request(*fit(shown)).turns}


def _sizes(scorer: ServerScorer, question: Question) -> list[int]:
    """The prompt tokens of each of its requests."""
    count, tokens = scorer.requests_for(question), scorer.request(question).tokens
    return [(tokens + place) // count for place in range(count)]


def warn_of_cost(scorer: ServerScorer, requests: Sequence[list[Question]]) -> None:
    settings = scorer.settings
    if (
        lacks_cache(settings.endpoint or "")
        and not scorer.capabilities.searches
        and any(len(questions) > 1 for questions in requests)
    ):
        logger.warning(
            "Anthropic's OpenAI-style endpoint has no prompt cache, so each request pays for its whole text. "
            "Use --questions-per-request, or reach the model through OpenRouter."
        )


def confirm_cost(runs: Sequence[tuple[ServerScorer, Sequence[list[Question]]]]) -> None:
    """Raises InputError for a large run that the user has neither limited nor agreed to at a terminal.

    Each run is a scorer and its questions, by context.
    """
    if not runs or runs[0][0].settings.max_tokens_total:
        return
    settings = runs[0][0].settings
    sizes = [size for scorer, own in runs for each in own for size in _limited_sizes(scorer, scorer.bundled(each))]
    if (tokens := sum(sizes)) <= LARGE_RUN_TOKENS:
        return
    cost = price([Reply(prompt_tokens=tokens)], settings)
    message = (
        f"This would send {len(sizes):,} requests with {'up to' if runs[0][0].max_length else 'about'} {tokens:,} "
        f"prompt tokens{f', which cost {format_price(cost)} without a cache' if cost else ''}. {_saving(runs, tokens)}"
        "--limit and --max-length spend less, and --dry-run counts without sending."
    )
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise InputError(f"{message} To go ahead, set a limit, as in --max-tokens-total {round(1.2 * tokens, -6):.0f}.")
    print(f"{message}\nSend them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("Nothing was sent.")


def _limited_sizes(scorer: ServerScorer, requests: Sequence[Question]) -> list[int]:
    """Shortening every context would take long, and the limit says enough."""
    return [min(size, scorer.max_length or size) for request in requests for size in _sizes(scorer, request)]


def _saving(runs: Sequence[tuple[ServerScorer, Sequence[list[Question]]]], tokens: int) -> str:
    if any(scorer.capabilities.searches or not scorer.capabilities.answers_in_words for scorer, _ in runs):
        return ""
    bundles = [(scorer, scorer.bundled(each, _SUGGESTED_QUESTIONS)) for scorer, own in runs for each in own]
    shared = sum(sum(_limited_sizes(scorer, requests)) for scorer, requests in bundles)
    if 2 * shared > tokens:
        return ""
    return (
        f"With --questions-per-request {_SUGGESTED_QUESTIONS}, which sends a text once for that many questions, it "
        f"would be about {shared:,}. "
    )


def price(replies: Iterable[Reply], settings: EndpointSettings) -> float:
    """In the currency of the user's rates. Cached tokens are among the prompt's, and thought among the completion's."""
    full, written = settings.input_price or 0, settings.output_price or 0
    saved = 0 if settings.cached_input_price is None else settings.cached_input_price - full
    rates = {"prompt_tokens": full, "estimated_tokens": full, "cached_tokens": saved, "completion_tokens": written}
    rates["cache_write_tokens"] = full * _CACHE_WRITE_SURCHARGE
    total = sum(rate * getattr(reply, name) for reply in replies for name, rate in rates.items())
    return round(total / _PRICED_TOKENS, 12)

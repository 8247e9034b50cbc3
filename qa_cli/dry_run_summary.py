"""A dry run's prompt and counts for the terminal."""

from typing import Any

from qa_cli.printing import printable
from qa_corpus.support.formatting import counted, format_price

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

"""The sentences of a long context that bear most on a "Who" question."""

import math
from collections import Counter
from collections.abc import Collection

from harness.tasks.cast import CastQuestion, find_characters
from qa_corpus.english.text import plain_words, sentences
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval.terms import term_of

# Chosen on LiteraryQA's validation books.
_NEIGHBOUR_WEIGHT = 0.5
_WITHOUT_CANDIDATE = 0.5
_LATER_PASSAGE = 0.05


def excerpt(question: CastQuestion, candidates: Collection[int], words: int) -> str:
    """In the context's order. A context within `words` is kept whole."""
    if len(question.context.split()) <= words:
        return question.context
    passages = enumerate(question.context.split(PARAGRAPH_BREAK))
    ranks, texts = zip(*((rank, text) for rank, passage in passages for text in sentences(passage)), strict=True)
    matches = _matches(question.text, texts)

    def worth(at: int) -> float:
        beside = [matches[near] for near in (at - 1, at + 1) if 0 <= near < len(texts) and ranks[near] == ranks[at]]
        names_one = any(each.option in candidates for each in find_characters(texts[at], question.aliases))
        match = matches[at] + _NEIGHBOUR_WEIGHT * max(beside, default=0)
        return match * (1 if names_one else _WITHOUT_CANDIDATE) / (1 + _LATER_PASSAGE * ranks[at])

    kept = []
    for at in sorted(range(len(texts)), key=worth, reverse=True):
        if (length := len(texts[at].split())) <= words:
            kept.append(at)
            words -= length
    return " ".join(texts[at] for at in sorted(kept))


def _matches(question: str, texts: Collection[str]) -> list[float]:
    asked = set(map(term_of, plain_words(question))) - {None}
    shared = [sorted(filter(None, asked.intersection(map(term_of, plain_words(text))))) for text in texts]
    counts = Counter(term for terms in shared for term in terms)
    return [sum(math.log(1 + len(texts) / counts[term]) for term in terms) for terms in shared]

"""Questions made by rule from any paragraph: a phrase is cut from a sentence, and the rest is garbled.

This is the "noisy cloze" of Lewis et al. (2019), with patterns in place of a named-entity tagger.
"""

import re
from collections.abc import Iterator
from random import Random
from typing import Any

from qa_corpus.english.lexicon import FUNCTION_WORDS
from qa_corpus.english.text import sentence_spans

_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_NUMBER = r"\d+(?:[,.]\d+)*%?|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty"
_NAME = r"[A-Z][\w-]+(?: (?:of |of the |de |and )?[A-Z][\w-]+)*"
_FUNCTION_WORD = "|".join(sorted(FUNCTION_WORDS))
_CONTENT = rf"(?!(?:{_FUNCTION_WORD})\b)[a-z][a-z-]+"
# The first that matches at a place is its kind. Each has the words that may ask for it.
_PHRASES = {
    rf"(?:(?:\d\d? )?(?:{_MONTH}) (?:\d\d?, )?)?(?:1\d|20)\d\ds?": ["When", "In what year"],
    rf"(?:{_NUMBER})(?: (?:hundred|thousand|million|billion))?": ["How many", "How many", "How much"],
    rf"(?:(?<= in )|(?<= at )|(?<= near )){_NAME}": ["Where", "Where", "What"],
    rf"(?<= ){_NAME}": ["Who", "What", "What", "Which"],
    rf"(?:(?<= the )|(?<= a )|(?<= an )|(?<= of )|(?<= by )|(?<= as )|(?<= with ))"
    rf"{_CONTENT}(?: {_CONTENT}){{0,2}}(?: (?:of|and) (?:the )?{_CONTENT}(?: {_CONTENT})?)?"
    rf"(?=[,.;]| (?:{_FUNCTION_WORD})\b)": ["What"],
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(f'({pattern})' for pattern in _PHRASES)})(?!\w)")
_REACH = 12
_KEPT = 0.55
_SHUFFLE = 4


def cloze_questions(context: str, most: int) -> list[dict[str, Any]]:
    """In SQuAD's layout. The same paragraph always gives the same questions."""
    random = Random(context)
    made = list(_questions(context, random))
    return random.sample(made, min(most, len(made)))


def _questions(context: str, random: Random) -> Iterator[dict[str, Any]]:
    for start, end in sentence_spans(context):
        for phrase in _PHRASE.finditer(context, start, end):
            before, after = (
                re.findall(r"\w+", each) for each in (context[start : phrase.start()], context[phrase.end() : end])
            )
            kept = [word for word in [*before[-_REACH:], *after[:_REACH]] if random.random() < _KEPT]
            if len(kept) < 4:
                continue
            # A real question shares only some of the sentence's words, and in another order.
            order = sorted(range(len(kept)), key=lambda place: place + _SHUFFLE * random.random())
            asking = next(words for words, found in zip(_PHRASES.values(), phrase.groups(), strict=True) if found)
            question = " ".join([random.choice(asking), *(kept[place] for place in order)])
            yield {"question": f"{question}?", "answers": [{"text": phrase[0], "answer_start": phrase.start()}]}

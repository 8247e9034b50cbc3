"""The ids of works and questions. Stored runs refer to them, so these rules are frozen."""

import re
from collections.abc import Sequence

from qa_corpus.english.text import comparable, plain_words
from qa_corpus.support.storage import hash_value

_ID_LENGTH = 16
_ARTICLE = re.compile(r"^(?:the|an?)\s+|,\s*(?:the|an?)$", re.IGNORECASE)


def normal_title(title: str) -> str:
    return "".join(plain_words(_ARTICLE.sub("", title).replace("&", " and "))) or title


def work_id(title: str, author: str, text: str = "") -> str:
    # Sorted, so that "Austen, Jane" is "Jane Austen".
    identity = ["work", normal_title(title), sorted(plain_words(author))] if title else ["text", comparable(text)]
    return hash_value(identity)[:_ID_LENGTH]


def question_id(work: str, question: str, options: Sequence[str]) -> str:
    return hash_value([work, comparable(question), [comparable(option) for option in options]])[:_ID_LENGTH]

"""An answer in words may quote the context, so it is submitted as a hash for each word.

Exact match and F1 ask only which words are equal. They come out the same when the answer key is hashed alike.
"""

from typing import Any

from harness.tasks.predictions import Prediction
from qa_corpus.english.answers import Words
from qa_corpus.support.storage import hash_value

HASHED_WORDS = r"^([0-9a-f]{12}( [0-9a-f]{12})*)?$"


def with_hashed_answers(prediction: Prediction) -> Prediction:
    """Places among the options are left as they are."""
    hashed = {
        name: _hashed(getattr(prediction, name), prediction.id, prediction.words) for name in ["prediction", "label"]
    }
    return prediction.model_copy(update=hashed)


def _hashed(value: Any, question_id: str, words: Words) -> Any:
    if isinstance(value, list | tuple):
        return [_hashed(each, question_id, words) for each in value]
    if not isinstance(value, str):
        return value
    return " ".join(hash_value([question_id, word])[:12] for word in words(value))

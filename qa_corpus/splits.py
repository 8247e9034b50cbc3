"""Which split a question belongs to. It depends on nothing but its own ids, so new works move no old ones."""

from qa_corpus.records import Question, Work
from qa_corpus.support.storage import hash_fraction

SPLITS = ("train", "validation", "test")
SPLIT_METHODS = ("work", "question")

SPLIT_REMEDY = (
    "A hash assigns whole works to splits, so a few works can leave one empty. Evaluate with --split all, "
    "or build again with a 'split' column in the source or with --split-by question."
)

# Frozen: another value moves works between the splits of every user's dataset.
_SALT = 3020


def split_of(work: Work, question: Question, method: str) -> str:
    if method == "question":
        return _by_hash(work.id_of(question), 0.8, 0.9)
    return split_of_work(work)


def split_of_work(work: Work) -> str:
    return work.split or _by_hash(work.id, 0.6, 0.8)


def _by_hash(key: str, validation_from: float, test_from: float) -> str:
    fraction = hash_fraction("split", _SALT, key)
    return SPLITS[(fraction >= validation_from) + (fraction >= test_from)]

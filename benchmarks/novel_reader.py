"""Makes the weights of `reader:novel` again, and measures what each of its parts adds.

DATA is a default build of `classics`. No choice is made on its test works. Where a command has `--work`, its scores are
kept there, so a killed run goes on.
"""

import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from measuring import measure, processor
from scipy.optimize import minimize
from scipy.special import log_softmax
from who_ranker import development_questions

from harness.questions import Example, Question
from harness.runs.folder import Run, read_run
from harness.settings import Settings
from harness.systems import find_system
from harness.systems.novel_reader import MOST_TOKENS, RECIPE_FILE, Candidates, NovelReader, shipped_recipe
from harness.systems.system import Setup
from harness.tasks.option_references import depends_on_order
from harness.tasks.rows import choice_examples, open_rows, rows_hash, sample_over_works
from qa_corpus.retrieval.learned import Learned
from qa_corpus.support.intervals import mean_interval, paired_difference
from qa_corpus.support.storage import hash_value

app = typer.Typer(add_completion=False)

BASE, LARGE = "google/flan-t5-base", "google/flan-t5-large"
# The shipped reader's, and that of a context in gutenberg_passages.
WORDS, PASSAGES_WORDS = 480, 240
_GROUP = 64
_TIMED_WORDS, _TIMED_QUESTIONS = 150_000, 100

Work = Annotated[Path, typer.Option(help="A folder for the scores.")]
Limit = Annotated[int | None, typer.Option(help="Use a seeded sample of this many questions.")]


class Reading(NamedTuple):
    model: str
    scorer: str | None = None
    rotation: int = 0
    """The options move up by this many places, since a model favours some letters."""
    words: int = PASSAGES_WORDS


EXTRAS = {
    "order": Reading(LARGE, rotation=2),
    "likelihood": Reading(BASE, "likelihood"),
    "entailment": Reading("cross-encoder/nli-deberta-v3-xsmall", "nli"),
    "causal": Reading("HuggingFaceTB/SmolLM2-1.7B-Instruct", "letters"),
}


class Fitted(NamedTuple):
    weights: np.ndarray
    losses: np.ndarray
    right: np.ndarray
    """With `losses`, for each question, under the weights that the other works give."""

    def __str__(self) -> str:
        return f"accuracy {self.right.mean():.3f}, loss {self.losses.mean():.3f}, weights {self.weights.round(2)}"


@dataclass(frozen=True)
class Split:
    data: str
    name: str
    work: Path
    limit: int | None = None
    dtype: str = "auto"

    def examples(self) -> list[Example]:
        return _examples(self.data, self.name, self.limit)

    def parts(self, reading: Reading) -> np.ndarray:
        """Questions × options × 2: the reading's log probabilities, and the retriever's."""
        system, examples = _system(reading.model, reading.scorer, self.dtype), self.examples()
        key = [system.weights_hash, system.scorer, reading.words, reading.rotation, Learned().weights_hash]
        path = self.work / f"{hash_value([*key, rows_hash(examples), self.dtype])[:20]}.npy"
        if not path.exists():
            recipe = shipped_recipe().model_copy(update={"words": reading.words})
            reader, questions = NovelReader(system.load(), recipe), [each.question for each in examples]
            self.work.mkdir(parents=True, exist_ok=True)
            np.save(path, _padded(_read(reader, questions, reading.rotation)))
        return np.load(path)

    def fit(self, parts: np.ndarray) -> Fitted:
        labels = np.array([each.label for each in self.examples()])
        works, held_out = np.array([each.work_id for each in self.examples()]), np.zeros(parts.shape[:2])
        for work in set(works):
            held_out[works == work] = parts[works == work] @ _weights(parts[works != work], labels[works != work])
        return Fitted(_weights(parts, labels), _losses(held_out, labels), 1.0 * (held_out.argmax(1) == labels))


@app.command()
def fit(
    data: str, work: Work = Path("novel-reader"), model: str = LARGE, limit: Limit = None, dtype: str = "auto"
) -> None:
    """Fit the two weights of the sum on the validation works, and write them into the package."""
    validation = Split(data, "validation", work, limit, dtype)
    print(found := validation.fit(validation.parts(Reading(model, words=WORDS))))
    reading_weight, support_weight = found.weights.round(3).tolist()
    _ship(model=model, words=WORDS, reading_weight=reading_weight, support_weight=support_weight)


@app.command()
def characters(literaryqa: Path, data: Path, dtype: str = "auto") -> None:
    """Fit the model's weight beside the character ranker, on the ranker's own questions, and write it too."""
    asked, recipe = sorted(development_questions(literaryqa, data), key=lambda each: each.book), shipped_recipe()
    shortlists = [Candidates.of(each.question) for each in asked]
    reader = NovelReader(_system(recipe.model, None, dtype).load(), recipe)
    readings = _read(reader, [each.question for each in shortlists], rotation=0)
    # Where the answer is not among the candidates, no weight can help.
    rows = [
        (np.stack([own.ranking[own.best], read[:, 0]], axis=1), own.best.tolist().index(each.label))
        for each, own, read in zip(asked, shortlists, readings, strict=True)
        if each.label in own.best
    ]
    parts, labels = _padded([each for each, _ in rows]), np.array([label for _, label in rows])
    ranker_weight, reading_weight = weights = _weights(parts, labels)
    for name, scores in {"ranker": parts[..., 0], "model": parts[..., 1], "sum": parts @ weights}.items():
        print(f"{name}: P@1 {np.sum(scores.argmax(1) == labels) / len(asked):.3f} on {len(asked)} questions")
    _ship(character_weight=round(float(reading_weight / ranker_weight), 3))


@app.command()
def extras(
    data: str,
    names: Annotated[list[str], typer.Argument(help=f"Any of {', '.join(EXTRAS)}.")],
    work: Work = Path("novel-reader"),
    limit: Limit = None,
    dtype: str = "auto",
) -> None:
    """What a further score would add to the shipped sum, on the validation works."""
    validation = Split(data, "validation", work, limit, dtype)
    shipped = validation.parts(Reading(shipped_recipe().model, words=WORDS))
    labels, works = zip(*((each.label, each.work_id) for each in validation.examples()), strict=True)
    print(f"shipped: {(before := validation.fit(shipped))}; alone {np.mean(shipped[..., 0].argmax(1) == labels):.3f}")
    for name in names:
        more = validation.parts(EXTRAS[name])[..., :1]
        after = validation.fit(np.concatenate([shipped, more], axis=2))
        print(f"with {name}: {after}; alone {np.mean(more[..., 0].argmax(1) == labels):.3f}")
        print(f"  accuracy: {paired_difference((after.right - before.right).tolist(), works)}")
        print(f"  loss: {paired_difference((after.losses - before.losses).tolist(), works)}", flush=True)


@app.command()
def parts(baseline: Path, reader: Path, work: Work = Path("novel-reader"), limit: Limit = None) -> None:
    """From a run of flan-t5-base on gutenberg_passages to one of reader:novel, a part at a time."""
    first, last, recipe = read_run(baseline), read_run(reader), shipped_recipe()
    results = last.results
    asked = Split(results.data, results.split, work, limit or results.limit, results.settings["dtype"])
    examples, weights = asked.examples(), [recipe.reading_weight, recipe.support_weight]

    def chosen_in(run: Run) -> np.ndarray:
        by_id = {each.id: each.prediction for each in run.predictions}
        return np.array([by_id[each.question.id] for each in examples])

    longer = asked.parts(Reading(BASE, words=WORDS))
    steps = {
        f"{BASE} on gutenberg_passages": chosen_in(first),
        "the learned retriever's passages": asked.parts(Reading(BASE))[..., 0].argmax(1),
        f"{WORDS} words": longer[..., 0].argmax(1),
        "the retriever's own score": (longer @ weights).argmax(1),
        recipe.model: chosen_in(last),
    }
    labels, works = [each.label for each in examples], [each.work_id for each in examples]
    right = [(chosen == labels).astype(float) for chosen in steps.values()]
    for name, own, above in zip(steps, right, [right[0], *right], strict=False):
        interval, change = mean_interval(own.tolist(), works), paired_difference((own - above).tolist(), works)
        print(f"{name}: {own.mean():.3f} {np.round(interval or [], 3)}, {change}", flush=True)
    print(f"in all: {paired_difference((right[-1] - right[0]).tolist(), works)}")
    print(f"the retriever's score alone: {np.mean(longer[..., 1].argmax(1) == labels):.3f}")


@app.command()
def speed(data: str, dtype: str = "auto") -> None:
    """One whole command, for 100 questions on the book that is nearest to 150,000 words."""
    examples = choice_examples(open_rows(data, "gutenberg", "train"))
    counts, books = Counter(each.work_id for each in examples), {each.work_id: each.question for each in examples}
    words = {work: len(books[work].context.split()) for work in books if counts[work] >= _TIMED_QUESTIONS}
    work = min(words, key=lambda each: abs(words[each] - _TIMED_WORDS))
    flags = ["--split", "train", "--where", f"work_id={work}", "--limit", _TIMED_QUESTIONS, "--dtype", dtype]
    with tempfile.TemporaryDirectory() as out:
        cost = measure("evaluate", "reader:novel", "--data", data, "--config", "gutenberg", *flags, "--out", out)
    print(f"{processor()}: {books[work].title}, {words[work]:,} words, {_TIMED_QUESTIONS} questions, {cost}")


def _ship(**changes: object) -> None:
    RECIPE_FILE.write_text(shipped_recipe().model_copy(update=changes).model_dump_json() + "\n")


def _read(reader: NovelReader, questions: list[Question], rotation: int) -> list[np.ndarray]:
    """Options that name others, such as "Both A and B", stay where they are."""
    shifts = [0 if depends_on_order(each.options) else rotation % len(each.options) for each in questions]
    asked = [
        replace(each, options=each.options[at:] + each.options[:at]) for each, at in zip(questions, shifts, strict=True)
    ]
    found = [each for at in range(0, len(asked), _GROUP) for each in reader.parts(asked[at:][:_GROUP])]
    return [
        np.roll(np.stack([each.reading, each.support], axis=1), at, axis=0)
        for each, at in zip(found, shifts, strict=True)
    ]


@cache
def _examples(data: str, split: str, limit: int | None) -> list[Example]:
    return sample_over_works(choice_examples(open_rows(data, "gutenberg", split)), limit, 0)


@cache
def _system(model: str, scorer: str | None, dtype: str) -> Setup:
    settings = Settings.from_flags(dtype=dtype, max_length=None if scorer == "nli" else MOST_TOKENS)
    return find_system(model, settings.with_flags(scorer=scorer)).setup(settings)


def _padded(rows: list[np.ndarray]) -> np.ndarray:
    """A question with fewer options gets some that it would never choose."""
    most = max(map(len, rows))
    return np.array([np.pad(each, ((0, most - len(each)), (0, 0)), constant_values=-1e4) for each in rows])


def _weights(parts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    count = parts.shape[-1]
    return minimize(
        lambda weights: _losses(parts @ weights, labels).mean(), np.full(count, 0.5), bounds=[(0, 5)] * count
    ).x


def _losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -log_softmax(scores, axis=1)[np.arange(len(labels)), labels]


if __name__ == "__main__":
    app()

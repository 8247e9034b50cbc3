"""Opening a dataset by its columns, from a folder or the hub."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.questions import Example, Question
from harness.tasks.cast import CastQuestion
from qa_corpus.building.manifest import Description, read_description, read_manifest
from qa_corpus.english.text import Span
from qa_corpus.records import Answer
from qa_corpus.retrieval.settings import ANSWER_QUERIES
from qa_corpus.sources.passages import WITHHELD
from qa_corpus.splits import SPLIT_REMEDY, SPLITS
from qa_corpus.support.errors import InputError, first_line, require_known
from qa_corpus.support.storage import hash_fraction, hash_value, hash_values

logger = logging.getLogger(__name__)

_COLUMNS = {"id": str, "work_id": str, "context": str, "question": str, "options": list, "label": int}


@dataclass(frozen=True)
class Rows:
    data: str | Path
    config: str
    split: str
    rows: Iterable[dict[str, Any]]
    build: dict[str, Any] = field(default_factory=dict)
    """The settings of the dataset's build that changed these rows, where they are not the defaults."""
    questions_in_split: int | None = None
    """Before any filter in Python, where the dataset says."""

    @property
    def place(self) -> str:
        return f"{self.data}, {self.config}, {self.split}"


def open_rows(data: str | Path, config: str | None, split: str) -> Rows:
    with _opened(data, config) as (builder, splits):
        if split in SPLITS and split not in splits:
            raise InputError(
                f"{data} has no {split} split in {builder.config.name}, only {', '.join(splits)}. {SPLIT_REMEDY}"
            )
        require_known("split", split, [*splits, "all"])
        builder.download_and_prepare()
        config = builder.config.name
        about = read_description(builder.info.description) or _described_by_manifest(data, config)
        sizes = [about.questions.get(name, 0) for name in (splits if split == "all" else [split])]
        return Rows(data, config, split, builder.as_dataset(split=split), about.settings, sum(sizes) or None)


def _described_by_manifest(data: str | Path, config: str) -> Description:
    """The builds of earlier releases have their settings in the manifest alone."""
    if not (manifest := read_manifest(Path(data).expanduser())):
        return Description()
    from qa_corpus.configurations import configurations_with

    known = configurations_with().get(config)
    return Description(settings=known.changed_settings(manifest["settings"]) if known else {})


def build_of(rows: Rows, examples: Sequence[Example]) -> dict[str, Any]:
    """What must stand beside a score on these rows: their edition, and the build's other settings."""
    editions = sorted({each.edition for each in examples if each.edition is not None})
    shown = editions[0] if len(editions) == 1 else " and ".join(map(str, editions))
    return ({"edition": shown} if editions else {}) | rows.build


def split_names(data: str | Path, config: str | None) -> list[str]:
    with _opened(data, config) as (_, splits):
        return splits


@contextmanager
def _opened(data: str | Path, config: str | None) -> Iterator[tuple[Any, list[str]]]:
    import datasets

    location = _location(data)
    try:
        if config is not None and config not in (built := datasets.get_dataset_config_names(location)):
            from qa_corpus.configurations import how_to_build

            if remedy := how_to_build(config):
                raise InputError(f"{data} has no configuration {config!r}, only {', '.join(built)}. {remedy}")
            require_known("configuration", config, built)
        builder = datasets.load_dataset_builder(location, name=config)
        yield builder, list(map(str, builder.config.data_files or builder.info.splits))
    except InputError:
        raise
    except Exception as error:  # datasets, pyarrow, YAML and the hub's client share no base class.
        remedy = "Build it again" if Path(location).exists() else "Give --data a build's folder or a dataset's hub id"
        raise InputError(f"Cannot open the dataset {data}: {first_line(error.__cause__ or error)} {remedy}.") from error


def choice_examples(rows: Rows) -> list[Example]:
    contexts: dict[str, str] = {}
    examples: dict[str, Example] = {}
    for number, row in question_rows(rows):
        _check_row(row, f"{rows.place}, row {number}")
        # Questions on one text share one copy of it.
        context = contexts.setdefault(row["context"], row["context"])
        question = Question(row["id"], context, row["question"], tuple(row["options"]))
        _add_example(examples, question, row, f"{rows.place}, row {number}")
    if not examples:
        raise InputError(f"{rows.place} has no rows. Choose another split.")
    return list(examples.values())


def keyed_examples(rows: Rows) -> list[Example]:
    """The choices that have an answer key, for training and export."""
    examples = choice_examples(rows)
    keyed = [example for example in examples if example.has_key]
    if not keyed:
        raise InputError(
            f"{rows.place}: the answer keys are withheld, so these rows cannot be trained on or exported. "
            "`sparknotes-qa evaluate` writes predictions for them."
        )
    if withheld := len(examples) - len(keyed):
        logger.warning("%s: left out %d of %d questions, whose keys are withheld.", rows.place, withheld, len(examples))
    return keyed


def entailment_examples(rows: Rows) -> list[Example]:
    """A hypothesis is the one option of an empty question. The label is 0 if the premise entails it, else 1."""
    examples: dict[str, Example] = {}
    for number, row in enumerate(rows.rows):
        texts = [row.get(name) for name in ["id", "work_id", "premise", "hypothesis"]]
        if not all(isinstance(text, str) for text in texts) or row.get("label") not in (0, 1):
            raise InputError(
                f"{rows.place}, row {number}: an entailment row has id, work_id, premise and hypothesis as text, "
                "and a label of 0 (entailed) or 1. Correct the row."
            )
        question = Question(row["id"], row["premise"], "", (row["hypothesis"],))
        _add_example(examples, question, row, f"{rows.place}, row {number}")
    return list(examples.values())


def open_examples(rows: Rows) -> list[Example]:
    contexts: dict[str, str] = {}
    examples: dict[str, Example] = {}
    for number, row in question_rows(rows):
        place = f"{rows.place}, row {number}"
        answers = _checked_answers(row, place)
        # Questions on one text share one copy of it.
        question = Question(row["id"], contexts.setdefault(row["context"], row["context"]), row["question"], ())
        _add_example(examples, question, row | {"label": 0}, place, answers)
        # Only SQuAD's files give a build's rows their own ids or their answers' offsets.
        if ("answer_starts" in row and row.get("source_id")) or any(each.start is not None for each in answers):
            examples[question.id] = replace(examples[question.id], from_squad=True)
    return list(examples.values())


def _checked_answers(row: dict[str, Any], place: str) -> tuple[Answer, ...]:
    answers = row["answers"]
    texts = [row.get(name) for name in ["id", "work_id", "context", "question"]]
    if not isinstance(answers, list) or not all(isinstance(text, str) for text in texts + answers):
        raise InputError(
            f"{place}: an open question has id, work_id, context and question as text, and a list of texts as "
            "answers. Correct the row. For SQuAD's own files or rows, make a dataset with: sparknotes-qa build FILE"
        )
    starts = row.get("answer_starts")
    if not isinstance(starts, list) or len(starts) != len(answers):
        starts = [None] * len(answers)
    known = [start if isinstance(start, int) and start >= 0 else None for start in starts]
    return tuple(map(Answer, answers, known))


def _add_example(
    examples: dict[str, Example],
    question: Question,
    row: dict[str, Any],
    place: str,
    answers: tuple[Answer, ...] | None = None,
) -> None:
    if question.id in examples:
        raise InputError(f"{place}: the id {question.id!r} is repeated. Give each row its own.")
    written, leaked = bool(row.get("model_written")), row.get("context_query") in ANSWER_QUERIES
    question = replace(question, title=str(row.get("title") or ""), author=str(row.get("author") or ""))
    pair_id = None if row.get("pair_id") in (None, "") else str(row["pair_id"])
    review = str(row.get("about") or ""), is_flagged(row)
    examples[question.id] = Example(
        *(question, row["work_id"], int(row["label"]), written, leaked, answers, pair_id, *review),
        section=_section(row, question),
        **_from_quiz_file(row, question, place),
    )


def is_flagged(row: dict[str, Any]) -> bool:
    return bool(row.get("erratum") and row.get("flag"))


def _from_quiz_file(row: dict[str, Any], question: Question, place: str) -> dict[str, Any]:
    """A user's table may have a `kind` or an `edition` column of its own, but not offsets as its `evidence` too."""
    if not (isinstance(row.get("edition"), int) and isinstance(row.get("evidence"), list)):
        return {}
    found = {"kind": str(row.get("kind") or ""), "edition": row["edition"]}
    try:
        spans = {name: tuple((start, end) for start, end in row.get(name) or ()) for name in ["evidence", "decoys"]}
        is_inside = all(0 <= start <= end <= len(question.context) for own in spans.values() for start, end in own)
        excerpts = tuple((span["start"], span["end"]) for span in row.get("context_spans") or ())
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(f"{place}: evidence and decoys are lists of [start, end]. Correct the row.") from error
    if row.get("context_spans") is not None:
        # A summary has spans too, and only the excerpts of a book name their chapters. A cast's passages are rewritten.
        is_of_book = "context_chapters" in row and "aliases" not in row
        return found | {"book_evidence": spans["evidence"], "excerpts": excerpts} if is_of_book else found
    # A user who has shortened the text has left its offsets behind.
    return found | spans | {"book_evidence": spans["evidence"]} if is_inside else found


def _section(row: dict[str, Any], question: Question) -> Span | None:
    """The offsets count from the book's start, so they say nothing of a context that is made of excerpts."""
    start, end = row.get("section_start"), row.get("section_end")
    if row.get("context_spans") is not None or not (isinstance(start, int) and isinstance(end, int)):
        return None
    return (start, end) if 0 <= start < end <= len(question.context) else None


def question_columns(rows: Rows) -> set[str]:
    return next((set(row) for _, row in question_rows(rows)), set())


def question_rows(rows: Rows) -> Iterator[tuple[int, dict[str, Any]]]:
    """A row that holds a `text` with nested `questions` stands for each of them."""
    for number, row in enumerate(rows.rows):
        nested = row.get("questions")
        if "question" not in row and isinstance(nested, list) and all(isinstance(each, dict) for each in nested):
            shared = {name: value for name, value in row.items() if name not in ("id", "text", "questions")}
            yield from ((number, shared | {"context": row.get("text")} | each) for each in nested)
        else:
            yield number, row


def without_context(example: Example) -> Example:
    question = replace(example.question, context="")
    if isinstance(question, CastQuestion):
        question = replace(question, book="")
    return replace(example, question=question, chosen_with_answer=False)


def sample_over_works(
    examples: Sequence[Example], limit: int | None, seed: int, in_turns: bool = False
) -> list[Example]:
    """The works take turns. A larger limit keeps a smaller one's questions, in any configuration.

    They come in the dataset's order, or `in_turns`, so that the sample's start is itself spread over the works.
    The two claims of a pair are drawn together, so an odd limit gives one question more.
    """
    if limit is None:
        return list(examples)
    together: dict[tuple[str, str | None, str], list[str]] = defaultdict(list)
    for each in examples:
        together[each.work_id, each.pair_id, "" if each.pair_id else each.question.id].append(each.question.id)
    by_work: dict[str, list[tuple[float, list[str]]]] = defaultdict(list)
    for (work_id, *_), ids in together.items():
        for unit in [ids] if len(ids) == 2 else [[each] for each in ids]:
            by_work[work_id].append((hash_fraction(seed, min(unit)), unit))
    turns = sorted((turn, *draw) for draws in by_work.values() for turn, draw in enumerate(sorted(draws)))
    chosen: dict[str, int] = {}
    for place, (_, _, unit) in enumerate(turns):
        if len(chosen) < limit:
            chosen |= dict.fromkeys(unit, place)
    sample = [example for example in examples if example.question.id in chosen]
    return sorted(sample, key=lambda example: chosen[example.question.id]) if in_turns else sample


def questions_hash(examples: Sequence[Example]) -> str:
    return hash_values(sorted((example.question.id, example.answer_key) for example in examples))


def rows_hash(examples: Sequence[Example]) -> str:
    questions = sorted((example.question for example in examples), key=lambda question: question.id)
    contexts = {context: hash_value(context) for context in {question.context for question in questions}}
    return hash_values((each.id, contexts[each.context], each.text, each.options, *_cast(each)) for each in questions)


def _cast(question: Question) -> tuple[object, ...]:
    return (question.aliases, question.mentions) if isinstance(question, CastQuestion) else ()


def _location(data: str | Path) -> str:
    path = Path(data).expanduser()
    if path.is_dir():
        read_manifest(path)  # Refuses a build from a later release.
        return str(path.resolve())
    if path.exists():
        raise InputError(f"{data} is a file, and --data takes a dataset. Make one with: sparknotes-qa build {data}")
    if isinstance(data, Path) or data.count("/") != 1 or data.startswith((".", "/", "~")) or data.endswith("/"):
        raise InputError(
            f"There is no dataset folder {data}. Check --data, or make one: sparknotes-qa build novels --out {data}"
        )
    return data


def _check_row(row: dict[str, Any], place: str) -> None:
    for column, kind in _COLUMNS.items():
        if not isinstance(row.get(column), kind):
            cause = f"is not of type {kind.__name__}" if column in row else "is missing"
            raise InputError(f"{place}: the column {column!r} {cause}. A question has {', '.join(_COLUMNS)}.")
    if len(row["options"]) < 2 or not all(isinstance(option, str) and option.strip() for option in row["options"]):
        raise InputError(f"{place}: a question needs two or more options, each with text. Correct the row.")
    if not WITHHELD <= row["label"] < len(row["options"]):
        raise InputError(
            f"{place}: the label {row['label']} is outside the options. Count from 0, or give -1 for no key."
        )

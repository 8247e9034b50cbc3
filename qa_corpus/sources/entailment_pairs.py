"""SuperGLUE's entailment rows: premise, hypothesis, label and idx."""

from collections.abc import Iterator
from dataclasses import replace

from qa_corpus.english.text import plain_words, split_paragraphs
from qa_corpus.records import ENTAILED, ENTAILMENT_LABELS, NOT_ENTAILED, Place
from qa_corpus.sources import passages
from qa_corpus.sources.source_file import SourceFile, read_export_note
from qa_corpus.support.errors import InputError

# It keeps the pairs apart from any questions on the same passage.
_SECTION = "entailment pairs"
_LABELS = {
    **dict.fromkeys(["entailment", "0"], ENTAILED),
    **dict.fromkeys(["not entailment", "1", "contradiction", "neutral", "2"], NOT_ENTAILED),
}
_UNLABELLED = {"", "-1"}


class _Pair(passages.Shape):
    premise: str
    hypothesis: str
    label: str | None = None
    idx: str | None = None


class EntailmentPairs(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        return {"premise", "hypothesis"} <= {name.lower() for name in file.first_record}

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        note = read_export_note(file.path.parent)
        model_written = set(note.model_written_ids if note else [])
        for value, place in file.records:
            named = {name.lower(): each for name, each in value.items()} if isinstance(value, dict) else value
            pair = passages.validated(_Pair, named, place)
            question = passages.question(pair.hypothesis, ENTAILMENT_LABELS, _label(pair.label or "", place), place)
            question = replace(question, is_pair=True, model_written=pair.idx in model_written)
            yield replace(
                passages.passage(split_paragraphs(pair.premise), [question], place, file.split), section=_SECTION
            )


def _label(label: str, place: Place) -> int | None:
    if label.strip() in _UNLABELLED:
        return None
    if (name := " ".join(plain_words(label))) not in _LABELS:
        raise InputError(f"{place}: unknown label {label[:80]!r}. Use entailment (0) or not_entailment (1).")
    return _LABELS[name]

"""A quiz as a model drafts it, and the rules of `instructions.md` that a program can check.

A draft gives each edit once, with its four values in the order of the options. The program rotates the values of the
decoys, because a writer who does that by hand swaps some.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from qa_corpus.english.lexicon import FUNCTION_WORDS
from qa_corpus.english.text import STEMMER, count_words, plain_words
from qa_corpus.quizzes.editions import Sites, locate
from qa_corpus.records import Edit, Place, Question
from qa_corpus.support.storage import hash_value

INSTRUCTIONS = Path(__file__).with_name("instructions.md")
OPTIONS = 4
MAX_ADDED_WORDS = 12
FAR_WORDS = 10_000

_WITH_DECOYS = ("plot", "occasion", "absence")
_VALUES = re.compile(r"\{([^{}]*)\}")
_RANKS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": OPTIONS}

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class DraftEdit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    find: _Words
    becomes: _Words


class DraftQuestion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["detail", "inference", "plot", "occasion", "absence"]
    question: _Words
    options: Annotated[list[_Words], Field(min_length=OPTIONS, max_length=OPTIONS)]
    edit: DraftEdit
    decoys: list[DraftEdit] = []
    quotes: list[_Words] = []


def check_draft(entries: Sequence[Any], text: str, name: str) -> tuple[dict[int, Question], list[tuple[int, str]]]:
    """The questions that keep the rules, by their index among the entries, and the faults of the others."""
    read, faults = dict[int, Question](), list[tuple[int, str]]()
    for index, entry in enumerate(entries):
        try:
            read[index] = _read(entry, Place(name, f"question {index + 1}"), text)
        except ValidationError as error:
            faults += [(index, f"{'.'.join(map(str, each['loc']))}: {each['msg']}") for each in error.errors()]
        except ValueError as error:
            faults.append((index, str(error)))
    indexes, questions = list(read), list(read.values())
    sites, misplaced = locate(questions, text)
    faults += [(indexes[at], fault) for at, fault in misplaced]
    for at, question in enumerate(questions):
        own = [*_faults_of_wording(question), *(_faults_of_placing(question, sites[at], text) if at in sites else [])]
        if any(other.text == question.text for other in questions[:at]):
            own.append("An earlier question has the same words.")
        faults += [(indexes[at], fault) for fault in own]
    faulty = {index for index, _ in faults}
    return {index: question for index, question in read.items() if index not in faulty}, sorted(faults)


def _read(entry: Any, place: Place, text: str) -> Question:
    draft = DraftQuestion.model_validate(entry)
    # In a fixed order, the place of one decoy would tell the answer.
    turns = sorted(range(1, OPTIONS), key=lambda turn: hash_value([draft.question, turn]))
    if len(draft.decoys) != (wanted := len(turns) if draft.kind in _WITH_DECOYS else 0):
        raise ValueError(f"A question of the kind {draft.kind} has {wanted} decoys, not {len(draft.decoys)}.")
    apostrophe = max("'’", key=text.count)
    edits = [
        _edit_of(each, turn, apostrophe) for each, turn in zip([draft.edit, *draft.decoys], [0, *turns], strict=False)
    ]
    return Question(
        draft.question,
        tuple(draft.options),
        None,
        place,
        model_written=True,
        kind=draft.kind,
        edits=tuple(edits),
        quotes=tuple(draft.quotes),
    )


def _edit_of(draft: DraftEdit, turn: int, apostrophe: str) -> Edit:
    pieces = _VALUES.split(" ".join(draft.becomes.split()))
    if len(pieces) != 3 or len(values := pieces[1].split("|")) != OPTIONS:
        raise ValueError(f"{draft.becomes!r} must hold one pair of braces with four values, as in {{a|b|c|d}}.")
    # Another kind of apostrophe than the book's would give the edit away.
    versions = [pieces[0] + re.sub("['’]", apostrophe, value) + pieces[2] for value in values]
    return Edit(" ".join(draft.find.split()), tuple(versions[turn:] + versions[:turn]), decoy=bool(turn))


def _faults_of_wording(question: Question) -> Iterator[str]:
    if len({option.casefold() for option in question.options}) < OPTIONS:
        yield "Two options are the same."
    for number, edit in enumerate(question.edits, 1):
        if len({edit.find, *edit.versions}) <= OPTIONS:
            yield f"edit {number}: its four versions must differ from each other and from the book."
        if (added := max(len(_added_words(edit.find, version)) for version in edit.versions)) > MAX_ADDED_WORDS:
            yield f"edit {number}: a version adds {added} words, and {MAX_ADDED_WORDS} is the most."
    in_options, in_versions = _own_stems(question.options), _own_stems(question.edits[0].versions)
    for option, stems, others in zip(question.options, in_options, in_versions, strict=True):
        if stems & others:
            yield f"The option {option!r} repeats a word of its version. Say it in other words."


def _faults_of_placing(question: Question, sites: Sites, text: str) -> Iterator[str]:
    answering = sites.edits[0]
    if question.kind in _WITH_DECOYS and not sites.quotes:
        yield "It needs quotes: the author's words that tell a reader who or what is meant."
    elif question.kind == "plot":
        far = min(FAR_WORDS, len(text.split()) // 5)
        reach = max(
            count_words(text, (min(quote[0], answering[0]), max(quote[0], answering[0]))) for quote in sites.quotes
        )
        if reach < far:
            yield f"Its furthest quote is {reach:,} words from its edit, and a plot question needs {far:,}."
    elif question.kind == "absence" and len(sites.quotes) < OPTIONS - 1:
        yield "It needs a quote for each of the three that are ruled out."
    elif question.kind == "occasion":
        rank = sorted(sites.edits).index(answering) + 1
        word = next((word for word in plain_words(question.text) if word in _RANKS), "")
        if _RANKS.get(word) == rank:
            yield (
                f"It asks for the {word} occasion, and its edit is also the {word} of the four in the book. Move a "
                "decoy to a scene that does not count, or leave an occasion unmarked."
            )


def _added_words(find: str, version: str) -> list[str]:
    old, new = (plain_words(re.sub("['’-]", "", text.replace("--", " "))) for text in (find, version))
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [word for change, _, _, start, end in changes if change != "equal" for word in new[start:end]]


def _own_stems(texts: Sequence[str]) -> list[set[str]]:
    """The stems of each text's content words that none of the other texts has."""
    stems = [
        set(STEMMER.stemWords([word for word in plain_words(text) if len(word) > 2 and word not in FUNCTION_WORDS]))
        for text in texts
    ]
    counts = Counter(stem for own in stems for stem in own)
    return [{stem for stem in own if counts[stem] == 1} for own in stems]

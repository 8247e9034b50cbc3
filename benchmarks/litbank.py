"""Names, aliases and pronouns against LitBank's coreference annotations (Bamman et al. 2020)."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, combinations
from pathlib import Path

from qa_corpus.characters import Cast, find_cast
from qa_corpus.coreference import doubt_about, find_edits
from qa_corpus.english.text import Span, plain_words

_THIRD_PERSON = {"he", "him", "his", "she", "her", "hers", "they", "them", "their", "theirs"}
_NO_SPACE_BEFORE = re.compile(r"[,.;:!?”)]+|['’](?:s|d|ll|re|ve|m)?|n['’]t")


@dataclass(frozen=True)
class _Mention:
    span: Span
    entity: str
    is_name: bool


@dataclass(frozen=True)
class _Excerpt:
    text: str
    sentences: list[Span]
    people: list[_Mention]

    def words(self, span: Span) -> list[str]:
        return plain_words(self.text[span[0] : span[1]])


def print_litbank(folder: Path) -> None:
    outcomes: Counter[tuple[str, bool]] = Counter()
    for path in sorted(folder.glob("*.ann")):
        excerpt = _read(path)
        cast = find_cast(excerpt.text)
        outcomes.update([*_judge_names(excerpt, cast), *_judge_aliases(excerpt, cast), *_judge_pronouns(excerpt, cast)])
    for measure in sorted({measure for measure, _ in outcomes}):
        right, total = outcomes[measure, True], outcomes[measure, True] + outcomes[measure, False]
        print(f"LitBank, {measure}: {right} of {total}, {right / total:.1%}")


def _read(path: Path) -> _Excerpt:
    """LitBank's text is tokenised, so it is joined up again as a book would print it."""
    text, places = "", []
    for line in path.with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        tokens = line.split(" ")
        glued = [_NO_SPACE_BEFORE.fullmatch(one) or last in "“(" for last, one in zip([".", *tokens], tokens)]  # noqa: B905
        pieces = [token if glue else f" {token}" for token, glue in zip(tokens, glued, strict=True)]
        ends = list(accumulate(map(len, pieces), initial=len(text)))[1:]
        places.append([(end - len(token), end) for token, end in zip(tokens, ends, strict=True)])
        text += "".join(pieces)
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    entities = {row[1]: row[2] for row in rows if row[0] == "COREF"}
    people = [
        _Mention(
            (places[int(row[2])][int(row[3])][0], places[int(row[4])][int(row[5])][1]),
            entities.get(row[1], row[1]),
            row[8] == "PROP",
        )
        for row in rows
        if row[0] == "MENTION" and row[7] == "PER"
    ]
    return _Excerpt(text, [(tokens[0][0], tokens[-1][1]) for tokens in places], people)


def _holding(span: Span, mentions: list[_Mention]) -> _Mention | None:
    around = [each for each in mentions if each.span[0] < span[1] and span[0] < each.span[1]]
    return min(around, key=lambda each: each.span[1] - each.span[0], default=None)


def _judge_names(excerpt: _Excerpt, cast: Cast) -> Iterator[tuple[str, bool]]:
    names = [each for each in excerpt.people if each.is_name]
    matched = [_holding(span, names) for character in cast for span in character.mentions]
    yield from (("names: precision", bool(each)) for each in matched)
    yield from (("names: recall", each in matched) for each in names)


def _judge_aliases(excerpt: _Excerpt, cast: Cast) -> Iterator[tuple[str, bool]]:
    """Over pairs of different spellings."""
    names = [each for each in excerpt.people if each.is_name]
    spellings = {
        " ".join(excerpt.words(span)): (character.name, gold.entity)
        for character in cast
        for span in character.mentions
        if (gold := _holding(span, names))
    }
    for (ours, theirs), (our_other, their_other) in combinations(spellings.values(), 2):
        if ours == our_other:
            yield "aliases: precision", theirs == their_other
        if theirs == their_other:
            yield "aliases: recall", ours == our_other


def _judge_pronouns(excerpt: _Excerpt, cast: Cast) -> Iterator[tuple[str, bool]]:
    """Each sentence plays the option, and the one before it the question."""
    pronouns = {each.span[0]: each for each in excerpt.people if " ".join(excerpt.words(each.span)) in _THIRD_PERSON}
    replaced = set()
    for before, (start, end) in zip(excerpt.sentences, excerpt.sentences[1:], strict=False):
        question, option = excerpt.text[before[0] : before[1]], excerpt.text[start:end]
        [edits] = find_edits(question, [option], question, cast)
        for edit in [] if doubt_about(edits) else edits:
            if pronoun := pronouns.get(start + edit.start):
                replaced.add(pronoun)
                written = re.sub(r"['’]s?\Z", "", edit.text)
                kind = "a name" if cast.find(written) else "a description"
                right = _means(excerpt, pronoun.entity, plain_words(written))
                yield from [("pronouns: precision", right), (f"pronouns: precision where given {kind}", right)]
    yield from (("pronouns: replaced", each in replaced) for each in pronouns.values())


def _means(excerpt: _Excerpt, entity: str, words: list[str]) -> bool:
    """Whether some mention of the entity starts or ends with these words, and they are not just its owner."""
    mentions = (excerpt.words(each.span) for each in excerpt.people if each.entity == entity)
    return any(
        (each[: len(words)] == words and each[len(words) :][:1] != ["s"])
        or (each[-len(words) :] == words and len(each) <= len(words) + 2 and "of" not in each)
        for each in mentions
    )

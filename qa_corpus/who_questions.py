"""The parts of `gutenberg_who`, whose options are all of a book's characters.

An answer is matched to the character that it names, and the book is searched in passages of five sentences. Further
questions can be made from the book's own sentences, for pretraining as in Angelidis et al. (2019). A named-entity model
may help to tell which names are people's.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from qa_corpus.characters import Cast, Character
from qa_corpus.characters.names import Mention, Name, find_mentions, parse_name
from qa_corpus.checkpoints import find_checkpoint, has_head, torch_device
from qa_corpus.english.lexicon import ADVERBS, AUXILIARIES, FUNCTION_WORDS, PLACE_NOUNS, PREPOSITIONS
from qa_corpus.english.text import Span, comparable, plain_words, texts_of
from qa_corpus.english.vocabulary import is_dictionary_word, is_finite_verb, lemmas
from qa_corpus.retrieval.book_text import BookText
from qa_corpus.retrieval.lexical import Bm25F
from qa_corpus.retrieval.neural import CANDIDATES, Reranker
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.selection import best_first
from qa_corpus.retrieval.settings import Query
from qa_corpus.retrieval.terms import Vocabulary, term_of
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_fraction

_AFTER = re.compile(r"(?: [IVX]+)?(['’]s?)?\s+(?:(?<=['’]s )[A-Z]\w+ )?([a-z]+)")
_OFFICE = re.compile(r"(?:the )?\w+ of ", re.IGNORECASE)
_LISTS = re.compile(r"\b(?:and|or)\b|&", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]*\)")
_LEAST_SIMILARITY = 87

_PRECEDING_SENTENCES = 20
_REST = re.compile(r"(?:\s+[\w’'-]+){3,20}(?=[,.;:!?])")
_LEAD = re.compile(r"(?:\A|[,;:]\s)((?:[\w’'-]+\s+){3,20})\Z")
_WORD_BEFORE = re.compile(r"(\w+)\s+\Z")
_AFTER_OBJECT = re.compile(r"[,.;:!?]")
# 'said Mara' has its subject after its verb.
_SAYING = re.compile(r"(?:said|says|asked|cried|replied|answered|exclaimed|returned|continued|added|whispered)\b")
_SPOKEN = re.compile(rf"(?:\A|[\"“‘])([^\"“”‘]{{15,200}})[,!?][\"”’']\s+({_SAYING.pattern})\s+\Z")
_ANY_REST = re.compile(r"(?:\s+[\w’'-]+){0,30}(?=[,.;:!?—])")
_ANY_LEAD = re.compile(r"(?:\A|[,;:]\s|[“\"—])((?:[\w’'-]+\s+){2,30})\Z")
_FEWEST_WORDS = 3

Form = Callable[[str, Span, Span], str | None]
"""From a text, a mention and its sentence to a question, if the sentence has the right shape."""

SENTENCES_IN_PASSAGE = 5
PASSAGES_IN_CONTEXT = 20

_CHARACTER_WEIGHT = 1.0
_RERANKED = 3 * CANDIDATES

_VOTES = 5
_CHARACTERS_AROUND = 80
_BATCH = 32


class Unmatched(StrEnum):
    NO_NAME = "answer is not a character's name"
    SEVERAL = "answer names several characters"
    MISSING = "answer is not among the book's characters"


def character_named(answers: Sequence[str], question: str, cast: Cast) -> Character | Unmatched:
    """`answers` are wordings of one answer. Of those that name one character, the fullest name decides."""
    asked_about = _characters_in(question, cast)
    named = [_names_in(_ASIDE.sub("", answer).strip(" ."), asked_about, cast) for answer in answers]
    single = [names[0] for names in named if len(names) == 1]
    single.sort(key=lambda name: (-len(parse_name(name).parts), not _is_spelled_as_in(name, cast)))
    if found := next(filter(None, (_bearer(name, cast) for name in single)), None):
        return found
    if any(len(names) > 1 for names in named):
        return Unmatched.SEVERAL
    return Unmatched.MISSING if single else Unmatched.NO_NAME


def _is_spelled_as_in(written: str, cast: Cast) -> bool:
    found = cast.find(written)
    return found is not None and cast.parts_of(found).issuperset(parse_name(written).parts)


def _characters_in(question: str, cast: Cast) -> list[Character]:
    return list(filter(None, (cast.find(each.written) for each in find_mentions(question, cast.find))))


def _names_in(answer: str, asked_about: list[Character], cast: Cast) -> list[str]:
    listed = bool(_LISTS.search(answer))
    if not listed and not _is_office(answer, cast) and (_is_one_name(answer, cast) or _is_bare_name(answer, cast)):
        return [answer]
    mentions = [each for each in find_mentions(answer, cast.find) if _stands_for_person(each, answer, cast)]
    # An answer may be a sentence that repeats the question.
    names = [each.written for each in mentions if cast.find(each.written) not in asked_about]
    if listed:
        return names * 2
    return names[:1] if len({_bearer(name, cast) for name in names}) == 1 else names


def _is_one_name(answer: str, cast: Cast) -> bool:
    """`find` would take a whole sentence for the fuller name of its first word."""
    return bool(cast.find(answer)) and (answer.istitle() or _is_spelled_as_in(answer, cast))


def _is_bare_name(answer: str, cast: Cast) -> bool:
    """The book has it, though not as a character: it must count as one that was missed."""
    return answer.istitle() and not answer.startswith("The ") and parse_name(answer) in cast.other_names


def _is_office(written: str, cast: Cast) -> bool:
    """Whoever "the King of Troy" is, he is not Troy."""
    name, found = parse_name(written.removeprefix("The ").removeprefix("the ")), cast.find(written)
    known = found and name in map(parse_name, found.aliases)
    return bool(name.title and _OFFICE.match(written) and not known)


def _stands_for_person(mention: Mention, answer: str, cast: Cast) -> bool:
    """Not in "Mara's aunt", "a friend of Mara", "the Vale brothers" or "a Quaker"."""
    name, before = parse_name(mention.written), answer[: mention.start].lower().split()
    owns, word = (after[1], after[2]) if (after := _AFTER.match(answer, mention.end)) else ("", "")
    modifies = word and word not in FUNCTION_WORDS and (owns or word.endswith("ers") or not is_finite_verb(word))
    if modifies or (before[1:] and before[-1] in PREPOSITIONS) or _is_office(mention.written, cast):
        return False
    if cast.find(mention.written):
        return True
    described = not name.parts or name in cast.other_names or name.parts[-1] in PLACE_NOUNS
    common = all(map(is_dictionary_word, name.parts)) and not name.gender
    return not (described or common or (before[-1:] in (["a"], ["an"], ["the"]) and not name.title))


def _bearer(written: str, cast: Cast) -> Character | None:
    """Those who write questions misspell names, and give titles and surnames that the book does not."""
    asked = parse_name(written)
    if asked in cast.other_names:
        return None
    name = Name(asked.title, tuple(_respelled(part, cast) for part in asked.parts if len(part) > 1))
    found = cast.find(written if name == asked else " ".join([name.title, *name.parts]))
    if found or not name.parts:
        return found
    fitting = [each for each in cast if _fits(name, each, cast)]
    return max(fitting, key=lambda each: len(cast.parts_of(each).intersection(name.parts)), default=None)


def _respelled(part: str, cast: Cast) -> str:
    known = [each for character in cast for each in sorted(cast.parts_of(character)) if each[0] == part[0]]
    near = process.extractOne(part, known, scorer=fuzz.ratio, score_cutoff=_LEAST_SIMILARITY)
    return near[0] if near else part


def _fits(name: Name, character: Character, cast: Cast) -> bool:
    parts, (first, *others) = cast.parts_of(character), name.parts
    if name.gender and character.gender != name.gender and (character.gender or name.title == "mrs"):
        return False
    no_other_given_name = parts <= set(name.parts) or any(part[:3] == first[:3] for part in parts)
    return first in parts or (bool(others) and others[-1] in parts and no_other_given_name)


class BookPassages:
    def __init__(self, text: str, cast: Cast) -> None:
        self.book = BookText(text)
        sentences = self.book.sentences
        groups = (sentences[at : at + SENTENCES_IN_PASSAGE] for at in range(0, len(sentences), SENTENCES_IN_PASSAGE))
        self._spans = [(group[0][0], group[-1][1]) for group in groups]
        self._texts, self._cast = texts_of(text, self._spans), cast
        words = [list(filter(None, map(term_of, plain_words(each)))) for each in self._texts]
        self._vocabulary = Vocabulary(Counter(term for terms in words for term in terms))
        self._index = Bm25F([(words, 1.0), (self._characters(), _CHARACTER_WEIGHT)])

    def _characters(self) -> list[list[tuple[str]]]:
        """In tuples, so that no word is the same term."""
        starts = [start for start, _ in self._spans]
        present: list[list[tuple[str]]] = [[] for _ in starts]
        for character in self._cast:
            for start, _ in character.mentions:
                present[bisect_right(starts, start) - 1].append((character.name,))
        return present

    def best(self, questions: Sequence[str], retriever: Retriever | None = None) -> list[list[Span]]:
        """Each question's passages, the best first: by BM25F, unless a retriever is given."""
        if isinstance(retriever, Reranker):
            orders = [self._reranked(question, retriever) for question in questions]
        elif retriever:
            orders = list(map(best_first, retriever.score(self._texts, [Query(each) for each in questions])))
        else:
            orders = [self._order(question) for question in questions]
        return [[self._spans[at] for at in order[:PASSAGES_IN_CONTEXT]] for order in orders]

    def _order(self, question: str) -> np.ndarray:
        named = [(each.name,) for each in _characters_in(question, self._cast)]
        return best_first(self._index.scores([*self._vocabulary.terms(question), *named]))

    def _reranked(self, question: str, reranker: Reranker) -> np.ndarray:
        order = self._order(question)[:_RERANKED]
        # It reads no more than `CANDIDATES` passages at a time.
        groups = [
            [self._texts[each] for each in order[at : at + CANDIDATES]] for at in range(0, len(order), CANDIDATES)
        ]
        return order[best_first(np.concatenate([reranker.score(group, [Query(question)])[0] for group in groups]))]


def _book_sentences(text: str) -> list[Span]:
    return BookText(text).sentences


class Generated(NamedTuple):
    question: str
    answer: Character
    context: Span


def generate_questions(text: str, cast: Cast, count: int, further_forms: Sequence[Form] = ()) -> list[Generated]:
    """A seeded sample of the clauses whose subject or object is a character. Word order stands in for a parser."""
    sentences = _book_sentences(text)
    starts = [start for start, _ in sentences]
    made: dict[str, Generated] = {}
    mentions = [(span, character) for character in cast for span in character.mentions]
    for span, character in sorted(mentions, key=lambda mention: hash_fraction("generated", mention[0])):
        at = bisect_right(starts, span[0]) - 1
        asked = (form(text, span, sentences[at]) for form in (_about_subject, _about_object, *further_forms))
        question = next(filter(None, asked), None)
        if question and at > 0 and not any(alias in question for alias in character.aliases):
            context = (starts[max(0, at - _PRECEDING_SENTENCES)], sentences[at - 1][1])
            made.setdefault(comparable(question), Generated(question, character, context))
        if len(made) == count:
            break
    return list(made.values())


def _about_subject(text: str, mention: Span, sentence: Span) -> str | None:
    rest, before = _REST.match(text, mention[1], sentence[1]), _WORD_BEFORE.search(text[sentence[0] : mention[0]][-30:])
    words = rest[0].split() if rest else [""]
    is_subject = (words[0] in AUXILIARIES or is_finite_verb(words[0])) and not (before and before[1] in PREPOSITIONS)
    return f"Who {' '.join(words)}?" if is_subject else None


def _about_object(text: str, mention: Span, sentence: Span) -> str | None:
    lead = _AFTER_OBJECT.match(text, mention[1]) and _LEAD.search(text[sentence[0] : mention[0]])
    words = lead[1].split() if lead else [""]
    return f"{' '.join(words)} whom?" if is_finite_verb(words[-1]) and not _SAYING.match(words[-1]) else None


def _about_speaker(text: str, mention: Span, sentence: Span) -> str | None:
    spoken = _SPOKEN.search(text[sentence[0] : mention[0]])
    return f"Who {spoken[2]} “{' '.join(spoken[1].split())}”?" if spoken else None


def _about_subject_before_adverb(text: str, mention: Span, sentence: Span) -> str | None:
    rest = _REST.match(text, mention[1], sentence[1])
    adverb = rest and rest[0].split()[0]
    if not adverb or not (adverb in ADVERBS or adverb.endswith("ly")):
        return None
    question = _about_subject(text, (mention[0], text.index(adverb, mention[1]) + len(adverb)), sentence)
    return question and question.replace("Who", f"Who {adverb}", 1)


def _about_object_within_clause(text: str, mention: Span, sentence: Span) -> str | None:
    """The name follows a verb, or a verb and its preposition: "looked at Mara with pity"."""
    lead, rest = _ANY_LEAD.search(text[sentence[0] : mention[0]]), _ANY_REST.match(text, mention[1], sentence[1])
    if not lead or not rest:
        return None
    before, after = lead[1].split(), rest[0].split()
    verb = before[-2] if before[-1] in PREPOSITIONS else before[-1]
    is_verb = is_finite_verb(verb) or lemmas(verb).keys() == {"VERB"}
    is_subject = before[-1] in AUXILIARIES or _SAYING.match(before[-1]) or (after and is_finite_verb(after[0]))
    if len(before + after) < _FEWEST_WORDS or is_subject or not is_verb:
        return None
    return f"{' '.join([*before, 'whom', *after])}?"


# Training adds these. A dataset's rows do without them, so that the same build keeps giving the same rows.
FURTHER_FORMS = (_about_speaker, _about_subject_before_adverb, _about_object_within_clause)


class Tagger:
    """It reads around a few mentions of each name, not the whole book."""

    def __init__(self, model: str | Path, device: str, trust_remote_code: bool) -> None:
        self._checkpoint, self._device = find_checkpoint(model, None, trust_remote_code), device
        config = self._checkpoint.config()
        kinds = {int(index): label.upper().split("-")[-1] for index, label in config.id2label.items()}
        self._people = {index for index, kind in kinds.items() if kind in ("PER", "PERSON")}
        self._nothing = {index for index, kind in kinds.items() if kind == "O"}
        if not has_head(config, "ForTokenClassification") or not self._people:
            raise InputError(f"{model} does not tag people. Give --ner-model one such as dslim/bert-base-NER.")

    def __call__(self, text: str, mentions: Mapping[Name, Sequence[Span]]) -> dict[Name, bool]:
        """Only the names on which its readings agree."""
        read = [(name, span) for name, spans in mentions.items() for span in spans[:: -(-len(spans) // _VOTES)]]
        votes: dict[Name, list[int]] = {name: [] for name in mentions}
        for at in range(0, len(read), _BATCH):
            names, spans = zip(*read[at : at + _BATCH], strict=True)
            for name, label in zip(names, self._labels(text, spans), strict=True):
                votes[name].append(label)
        people = {
            name for name, labels in votes.items() if 2 * sum(map(self._people.__contains__, labels)) > len(labels)
        }
        things = {name for name, labels in votes.items() if not (self._people | self._nothing).intersection(labels)}
        return {name: name in people for name in mentions if name in people | things}

    def _labels(self, text: str, spans: Sequence[Span]) -> list[int]:
        """Of each mention's last word."""
        import torch

        tokenizer, network = self._loaded
        befores = [text[max(0, end - _CHARACTERS_AROUND) : end].split() for _, end in spans]
        afters = [text[end : end + _CHARACTERS_AROUND].split() for _, end in spans]
        words = [before + after for before, after in zip(befores, afters, strict=True)]
        inputs = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        with torch.inference_mode():
            labels = network(**inputs.to(network.device)).logits.argmax(-1)
        tokens = [inputs.word_to_tokens(row, len(before) - 1) for row, before in enumerate(befores)]
        return [int(labels[row, found.start if found else 0]) for row, found in enumerate(tokens)]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        network = self._checkpoint.load(AutoModelForTokenClassification).to(torch_device(self._device)).eval()
        return self._checkpoint.load(AutoTokenizer, add_prefix_space=True), network

"""Cuts a text into the chunks that a retriever ranks, and shows spans of it as readable passages.

A play needs more care than prose: a passage that starts in the middle of a speech must say who is speaking.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from qa_corpus.english.lexicon import word_set
from qa_corpus.english.text import Span, count_words, sentence_spans, split_paragraphs, word_spans
from qa_corpus.records import PARAGRAPH_BREAK

GAP_MARK = "[...]"
GAP = f"{PARAGRAPH_BREAK}{GAP_MARK}{PARAGRAPH_BREAK}"
# A longer one would take most of a context, so it is cut, at its strongest punctuation.
LONGEST_SENTENCE = 150

_CLAUSE_ENDS = [re.compile(marks + r"[\"'”’)_]*(?=\s)") for marks in ["[;:!?.]", "[,;:!?.]"]]
_STAGE_DIRECTION = re.compile(r"_?(?:[\[(].*[\])]\W*$|(?:Enter|Re-enter|Exit|Exeunt)\b)")

_CAPITALS = r"(?:(?:\d|MRS?|DR|ST|MME)\.? )?[A-ZÀ-Þ][A-ZÀ-Þ'’-]+(?: (?:and |& )?[A-ZÀ-Þ][A-ZÀ-Þ'’-]*){0,4}"
_TITLE_CASE = r"(?:\d\.? )?[A-ZÀ-Þ][a-zß-ÿ]+(?:\.? [A-ZÀ-Þ][a-zß-ÿ]+(?=[_.:]+\s))?"
# "ROSS.", "_Nora_.", "HIGGINS [rising]", "CYRANO (to Roxane):" and "Ham.", or a name in capitals alone on its line.
_LABEL = re.compile(
    rf"^[ \t]*(_?(?:({_CAPITALS})|{_TITLE_CASE})(?:_?[.:]_?(?=\s)|_?(?=,? ?_?[\[(])|(?(2)$|(?!))))", re.MULTILINE
)
_HEADING = re.compile(r"^[ \t]*(?:ACT|SCENE|Act|Scene|Actus|Scena)\b", re.MULTILINE)
_NO_SPEAKERS = word_set("mr mrs dr st exit exeunt enter act scene chapter book part ii iii iv vi vii viii ix")
_FEWEST_SPEECHES = 12
# A play has a new speaker every 200 characters or so. In a novel, chance matches are over ten times rarer.
_MOST_CHARACTERS_PER_SPEECH = 900


class Speech(NamedTuple):
    """`start` and `end` are its label's. A heading ends the speech before it, and has no speaker."""

    start: int
    end: int
    speaker: str


class BookText:
    """A book's sentences and chunks as character offsets, and any span of it as text that a person can read."""

    def __init__(self, text: str, longest_sentence: int = LONGEST_SENTENCE) -> None:
        self.text, self._longest = text, longest_sentence
        self._speeches = _find_speeches(text)

    @cached_property
    def sentences(self) -> list[Span]:
        """A speaker's name goes with the sentence after it, and a stage direction stays whole."""
        sentences: list[Span] = []
        for start, end in sentence_spans(self.text):
            if sentences and self._runs_on(sentences[-1], start):
                start = sentences.pop()[0]
            sentences.append((start, end))
        return [piece for sentence in sentences for piece in self._pieces(sentence, _CLAUSE_ENDS)]

    def chunks(self, size: int, overlap: int = 0, within: Span | None = None) -> list[Span]:
        """Runs of whole sentences, of up to `size` words unless one sentence has more."""
        first, last = within or (0, len(self.text))
        pieces = [(max(start, first), min(end, last)) for start, end in self.sentences if start < last and first < end]
        return _packed(self.text, pieces, size, overlap)

    def context(self, spans: Iterable[Span]) -> str:
        """The spans as passages, with a mark at each gap."""
        return GAP.join(filter(None, map(self.passage, spans)))

    def passage(self, span: Span) -> str:
        """Its text without hard wraps. If it starts inside a speech of a play, it is led by the speaker's name."""
        paragraphs = [" ".join(each.split()) for each in split_paragraphs(self.text[slice(*span)]) if each.strip()]
        speech = self._speech_at(span[0])
        if speech and speech.speaker and span[0] >= speech.end:
            spoken = next((at for at, each in enumerate(paragraphs) if not _STAGE_DIRECTION.match(each)), None)
            is_unnamed = spoken is not None and not (spoken and _is_label_or_heading(paragraphs[spoken]))
            if spoken is not None and is_unnamed and self._still_speaks(speech, span[0]):
                paragraphs[spoken] = f"{speech.speaker}. {paragraphs[spoken]}"
        # The text may itself be a context that is being shortened.
        return PARAGRAPH_BREAK.join(paragraphs).removeprefix(GAP_MARK).removesuffix(GAP_MARK).strip()

    def _runs_on(self, sentence: Span, following: int) -> bool:
        """Whether it is only a speaker's name, or ends inside a stage direction."""
        start, end = sentence
        speech = self._speech_at(end - 1)
        if speech is None:
            return False
        in_brackets = self.text.rfind("[", start, end) > self.text.rfind("]", start, end)
        return end <= speech.end or (in_brackets and self.text.count("\n", end, following) < 2)

    def _pieces(self, span: Span, clause_ends: list[re.Pattern[str]]) -> Iterator[Span]:
        """A sentence that is too long is cut at each kind of `clause_ends` in turn, and then between words."""
        if count_words(self.text, span) <= self._longest:
            yield span
        elif not clause_ends:
            yield from _packed(self.text, word_spans(self.text, span), self._longest // 2 or 1)
        else:
            ends = sorted({span[1], *(mark.end() for mark in clause_ends[0].finditer(self.text, *span))})
            starts = [span[0], *(word_spans(self.text, pair)[0][0] for pair in pairwise(ends))]
            for piece in _packed(self.text, list(zip(starts, ends, strict=True)), self._longest // 2 or 1):
                yield from self._pieces(piece, clause_ends[1:])

    def _still_speaks(self, speech: Speech, offset: int) -> bool:
        """A speech is one paragraph, or goes on after a stage direction. Other prose is the playwright's own."""
        before = split_paragraphs(self.text[speech.end : offset + 1].lstrip())
        kinds = [bool(_STAGE_DIRECTION.match(" ".join(each.split()))) for each in before[:-1]]
        return all(one or other for one, other in pairwise([*kinds, False]))

    def _speech_at(self, offset: int) -> Speech | None:
        place = bisect_right(self._speeches, offset, key=lambda speech: speech.start)
        return self._speeches[place - 1] if place else None


def fixed_chunks(text: str, size: int, overlap: int = 0) -> list[Span]:
    """Runs of `size` words, wherever they fall, as in Mann (2020)."""
    return _packed(text, word_spans(text), size, overlap)


def sentence_chunks(text: str, size: int, overlap: int, longest: int) -> list[Span]:
    """Runs of whole sentences, up to `size` words. Only a sentence of more than `longest` words is cut."""
    pieces: list[Span] = []
    for sentence in sentence_spans(text):
        if count_words(text, sentence) > longest:
            pieces += _packed(text, word_spans(text, sentence), size)
        else:
            pieces.append(sentence)
    return _packed(text, pieces, size, overlap)


def _packed(text: str, pieces: list[Span], size: int, overlap: int = 0) -> list[Span]:
    """Runs of whole pieces, of up to `size` words unless one piece has more."""
    before = [0, *accumulate(count_words(text, piece) for piece in pieces)]
    chunks = []
    first = end = 0
    while end < len(pieces):
        end += 1
        # Repeat as much of the last chunk as the overlap allows and the next piece leaves room for.
        while first < end - 1 and (before[end - 1] - before[first] > overlap or before[end] - before[first] > size):
            first += 1
        while end < len(pieces) and before[end + 1] - before[first] <= size:
            end += 1
        chunks.append((pieces[first][0], pieces[end - 1][1]))
    return chunks


def _find_speeches(text: str) -> list[Speech]:
    """Each speaker's label and each heading, in order. There are none unless the text is a play."""
    labels = [
        (Speech(*label.span(1), label[1].strip("_.: ")), bool(label[2]))
        for label in _LABEL.finditer(text)
        if label[1].strip("_.: ").lower() not in _NO_SPEAKERS and not _HEADING.match(label[1])
        # A line of a speech may well begin with a name and a full stop.
        if label[2] or _opens_paragraph(text, label)
    ]
    counts = Counter(speech.speaker for speech, _ in labels)
    regulars = [(speech, in_capitals) for speech, in_capitals in labels if counts[speech.speaker] > 2]
    if len(regulars) < max(_FEWEST_SPEECHES, len(text) / _MOST_CHARACTERS_PER_SPEECH):
        return []
    usual = 2 * sum(in_capitals for _, in_capitals in regulars) > len(regulars)
    headings = [Speech(heading.start(), heading.start(), "") for heading in _HEADING.finditer(text)]
    # Titles and the cast list look like labels too, but stand before the dialogue of those who speak often.
    first = regulars[0][0].start
    kept = [speech for speech, in_capitals in labels if in_capitals == usual]
    return sorted(headings + [each for each in kept if counts[each.speaker] > 2 or each.start > first])


def _is_label_or_heading(paragraph: str) -> bool:
    return bool(_LABEL.match(paragraph) or _HEADING.match(paragraph))


def _opens_paragraph(text: str, label: re.Match[str]) -> bool:
    return label.start(1) > label.start() or text[max(0, label.start() - 2) : label.start()] in ("", "\n\n")

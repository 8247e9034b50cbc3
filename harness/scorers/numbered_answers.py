"""The answers to several questions in one reply: the schema that asks for them, and reading a reply that ignores it.

A reply is cut into pieces at the marks that name a question. Each piece is read as the reply to that question alone.
Where the numbering leaves it in doubt which question an answer is for, the question has no answer.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from harness.questions import Question
from harness.scorers.choosing import CHANGE_OF_MIND, UNCLEAR, OptionNames, chosen_in, plain
from harness.scorers.written_answers import answer_of, json_values, lines_of_substance, written_answer
from harness.tasks.prompts import letters_of
from qa_corpus.english.lexicon import CARDINALS, ORDINALS

_FLAGS = re.IGNORECASE | re.MULTILINE
_NUMBER = r"[ #_(\[]{0,3}(\d{1,4})\b"
_AFTER = r"(?:[\"')\]]{0,2} ?(?:[:：=>→]|[-–—]>? |[.)](?!\d))| is\b:?| *$)"
# From the most explicit to the least: "ANSWER 2:", "Question 2" and "2."
_LABEL = re.compile(
    rf"(?:(?<![^\W_])(?<!</)answer(?: (?:to|for))?(?: question| q| (?:id|number)=\"?)?|^A(?=\d)|^ans\.?){_NUMBER}"
    rf"(?:{_AFTER}| (?=(?-i:[A-Z])\b))",
    _FLAGS,
)
_HEADING = re.compile(
    rf"(?:^[ #>•-]{{0,8}}(?:for )?|(?<=[.;] )for |(?<=[.,;] )(?=\w+ ?\d+ ?[:=]))"
    rf"(?:question|q\.?){_NUMBER}{_AFTER}?",
    _FLAGS,
)
_ITEM = re.compile(
    r"^(?:[#•-]{1,4} |No\. ?)?[(#\[]?(\d{1,4})(?: ?[.)\]:=→–—-](?!\d)|(?:, ?| )(?=[A-Z]\W{0,2}$))", re.MULTILINE
)
_INDENTED_ITEM = re.compile(r"^( *)\(?\d{1,4}[.)] ", re.MULTILINE)
_NUMBER_IN_WORDS = re.compile(
    rf"^((?:for )?(?:answer|question)) ({'|'.join(CARDINALS[:20])})\b"
    rf"|^(?:for )?(?:the )?({'|'.join(ORDINALS[:20])})(?: (question|answer)\b|(?=: ?\w\W?$))",
    _FLAGS,
)
_UNNUMBERED_LABEL = re.compile(r"(?:^|<)answer ?[:：>]\s{0,3}([^\n<]+)", _FLAGS)
_ASKED = re.compile(
    r"^[ #>]{0,8}(?:(?:question|q) ?(\d{1,4})?|(\d{1,4})) ?[:：.)]\s{0,3}(.{1,500}(?:\?|\n\(?A[.)] ))", _FLAGS
)
_PAIR = re.compile(r"(\d{1,4})[ .):=–-]{0,3}([A-Z])\b[ .,;]{0,3}")
_LETTERS_ALONE = re.compile(r"(?:(?i:(?:the |my )?answers?(?: are)?):? ?)?((?:[A-Z](?:[\s,;.]|and ){0,6}){2,200})")
_FINAL = re.compile(r"\b(?:final|revised|corrected|updated) answer", re.IGNORECASE)
_EXPLANATIONS = re.compile(r"^[ #]{0,8}(?:why|explanations?|reason(?:s|ing)|justifications?|evidence)[:?]? *$", _FLAGS)
_PLACEHOLDER = re.compile(r'\s*X(?:\s*$|["”,])', re.MULTILINE)
_NUMBER_KEYS = ("number", "question_number", "question_id", "id", "question", "q")
_MOST_PIECES = 20
_PIECE_CHARACTERS = 10_000


def answers_schema(count: int, questions: Sequence[Question]) -> dict[str, Any]:
    """A `response_format` with a field for each of `count` answers, which any of these questions can fill."""
    letters = max(map(letters_of, questions), key=len)
    answer = {"type": "string", "enum": letters} if letters else {"type": "string"}
    fields = {f"answer_{number}": answer for number in range(1, count + 1)}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "answers", "strict": True, "schema": schema}}


class _Piece(NamedTuple):
    number: int
    start: int
    text: str
    in_full_round: bool
    """It is in a run of marks that goes through all of the questions."""


def numbered_answer(reply: str, question: Question, number: int, asked: int | None) -> int | str | None:
    """An option's index, or words. `asked` is the request's number of questions, which earlier runs did not store."""
    text, labelled, others = _parsed(reply, asked)
    end = _start_of_own_quiz(text, question, number, labelled)
    for pieces in (labelled, others):
        own = [each for each in pieces if each.number == number and each.start < end][-_MOST_PIECES:]
        own = [each for each in own if not _is_under_another_question(each, text, question, pieces is labelled)]
        read = [(each, _answer_in(each.text[: end - each.start], question, pieces is labelled)) for each in own]
        if answers := [(piece, answer) for piece, answer in read if answer is not None]:
            return _settled(answers, text)
    if "?" in text:
        return _after_own_wording(text, question)
    has_numbers = any(pattern.search(text) for pattern in (_LABEL, _HEADING, _ITEM))
    return None if has_numbers else _by_place(text, question, number, asked)


def _is_under_another_question(piece: _Piece, text: str, question: Question, is_labelled: bool) -> bool:
    """A model that skips a question, or takes them in another order, may number them anew as it repeats them."""
    line_end = text.find("\n", piece.start) % (len(text) + 1)
    asked = [*_ASKED.finditer(text, max(piece.start - _PIECE_CHARACTERS, 0), line_end)]
    # Above a label, a plain list of questions may be steps of reasoning.
    if not asked or int(asked[-1][1] or (not is_labelled and asked[-1][2]) or 0) != piece.number:
        return False
    said, ours = _word_set(asked[-1][3]), _word_set(question.text)
    return asked[-1][3].endswith("?") and ". " not in asked[-1][3] and 2 * len(said & ours) <= len(said)


def _after_own_wording(text: str, question: Question) -> int | str | None:
    """What follows the one line that repeats the question, whatever number that line has."""
    wording = r"\W{1,5}".join(re.findall(r"\w+", question.text)) or "(?!)"
    repeats = list(re.finditer(rf"^[^\w\n]{{0,8}}(?:(?:question|q)? ?(\d{{0,4}})[:.)] )?{wording}\?", text, _FLAGS))
    if len(repeats) != 1 or text[: repeats[0].start()].rstrip().endswith("?"):  # The questions are only listed.
        return None
    piece = text[repeats[0].end() :][:_PIECE_CHARACTERS]
    piece = re.split(r"\n.*\?", piece, maxsplit=1)[0]
    marks = [mark for pattern in (_LABEL, _HEADING, _ITEM) for mark in pattern.finditer(piece)]
    piece = piece[: min((mark.start() for mark in marks if mark[1] != repeats[0][1]), default=len(piece))]
    answer = _answer_in(_LABEL.sub("ANSWER:", piece), question, is_labelled=False)
    return None if answer == UNCLEAR else answer


def _by_place(text: str, question: Question, number: int, asked: int | None) -> int | str | None:
    """With no numbers, a reply must have one label for each question, or be one line for each and nothing else."""
    labelled = _UNNUMBERED_LABEL.findall(text)
    entries = labelled or lines_of_substance(text)
    if len(entries) != asked or (not labelled and len({each.endswith(".") for each in entries}) > 1):
        return None
    if not question.options:
        return written_answer(entries[number - 1])
    lists_options = all(re.match(rf"\(?{letter}[.)] .", each) for letter, each in zip("ABC", entries, strict=False))
    named = OptionNames(question.options).chosen(plain(entries[number - 1]))
    if not named or named.option == UNCLEAR or (not labelled and (lists_options or named.rest.strip(" .)"))):
        return None
    return named.option


def _settled(answers: list[tuple[_Piece, int | str]], text: str) -> int | str | None:
    """A second answer stands if it is a correction. It may instead be an explanation, or another question's."""
    (earlier, answer), *later = answers
    for piece, other in later:
        between = text[earlier.start : piece.start]
        is_wordier = isinstance(other, str) and len(other.split()) > len(str(answer).split()) + 1
        if CHANGE_OF_MIND.search(between) or _FINAL.search(text[earlier.start : piece.start + 20]):
            answer = other
        elif other in (answer, UNCLEAR) or is_wordier or _EXPLANATIONS.search(between):
            continue
        else:
            answer = other if piece.in_full_round else UNCLEAR
        earlier = piece
    return None if answer == UNCLEAR else answer


def _answer_in(piece: str, question: Question, is_labelled: bool) -> int | str | None:
    if _PLACEHOLDER.match(piece):
        return None
    line = piece.partition("\n")[0].strip(" ,;|")
    echo, mark, rest = piece.lstrip().partition("?")
    if mark and "\n" not in echo and _is_about(echo, question):
        piece = rest.lstrip(" :–—→-")
    elif piece.lstrip().casefold().startswith(question.text.casefold()) and question.text:
        piece = piece.lstrip()[len(question.text) :]
    elif is_labelled and line:
        named = OptionNames(question.options).chosen(plain(line))
        if named:
            return named.option
        piece = piece if line.endswith(":") else line
    if question.options:
        return chosen_in(piece.strip(" ,;\n"), question.options)
    return written_answer(piece) if piece.strip() else None


def _start_of_own_quiz(text: str, question: Question, number: int, labelled: list[_Piece]) -> int:
    """Having answered this far, a model may go on to ask and answer questions of its own."""
    answered = next((each.start for each in labelled if each.number >= number), len(text))
    for asked in _ASKED.finditer(text, answered):
        if int(asked[1] or asked[2] or number) == number and not _is_about(asked[3], question):
            return asked.start()
    return len(text)


def _is_about(text: str, question: Question) -> bool:
    ours = _word_set(question.text)
    return 2 * len(_word_set(text) & ours) > len(ours)


def _word_set(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


@lru_cache(8)
def _parsed(reply: str, asked: int | None) -> tuple[str, list[_Piece], list[_Piece]]:
    """The reply as plain lines, the pieces that are labelled as answers, and those under a heading or in a list."""
    text = _as_lines(reply, asked)
    labels, headings, items = (list(pattern.finditer(text)) for pattern in (_LABEL, _HEADING, _ITEM))
    if headings and not labels:
        # Under headings, a list is steps of reasoning, unless it ends the reply with a line for each question.
        last = items[-(asked or len({each[1] for each in headings})) :]
        lines = text[last[0].start() :].strip().splitlines() if last else []
        is_summary = len(last) > 1 and last[0][1] == "1" and all(map(_ITEM.match, lines[: len(last)]))
        labels = last if is_summary and "answer" not in "".join(lines[len(last) :]).lower() else []
    others = headings or ([] if labels else items)
    starts = sorted({each.start() for each in labels + others} | {len(text)})
    ends = dict(pairwise(starts))
    return text, _pieces(_placed_rightly(labels, headings), ends, asked), _pieces(others, ends, asked)


def _placed_rightly(labels: list[re.Match[str]], headings: list[re.Match[str]]) -> list[re.Match[str]]:
    """Without a label that stands alone under the heading of a later question, as when each is "ANSWER 1"."""
    marks = sorted(labels + headings, key=re.Match.start)
    misplaced = {
        mark.start()
        for before, mark, after in zip(marks, marks[1:], [*marks[2:], None], strict=False)
        if before.re is _HEADING and int(mark[1]) < int(before[1]) and (after is None or after.re is _HEADING)
    }
    return [each for each in labels if each.start() not in misplaced]


def _pieces(marks: list[re.Match[str]], ends: dict[int, int], asked: int | None) -> list[_Piece]:
    numbers = [int(mark[1]) for mark in marks]
    if asked and numbers == list(range(asked)):
        numbers = [number + 1 for number in numbers]
    if 0 in numbers or (asked and numbers and 1 not in numbers and max(numbers) > asked):  # It counts in its own way.
        return []
    full_round = list(range(1, (asked or 2) + 1))
    in_rounds = {
        place
        for start, number in enumerate(numbers)
        if number == 1 and numbers[start : start + len(full_round)] == full_round
        for place in range(start, start + (asked or max(numbers)))
    }
    texts = (mark.string[mark.end() : min(ends[mark.start()], mark.end() + _PIECE_CHARACTERS)] for mark in marks)
    return [
        _Piece(number, mark.start(), text, place in in_rounds)
        for place, (number, mark, text) in enumerate(zip(numbers, marks, texts, strict=True))
    ]


def _as_lines(reply: str, asked: int | None) -> str:
    """JSON, tables and rows of letters are rewritten as the lines that the prompt asks for."""
    pairs = [pair for value in json_values(reply) for pair in _json_pairs(value, asked)]
    text = re.sub(r"[*`\r]|__|(?<!\w)_|_(?!\w)|</answer\w{0,5}>|\ufe0f", "", reply)
    text = re.sub(r"[^\S\n]", " ", text).replace("\N{COMBINING ENCLOSING KEYCAP}", ".")
    # Only the outermost list numbers the questions.
    indent = min((len(item[1]) for item in _INDENTED_ITEM.finditer(text)), default=0)
    text = _NUMBER_IN_WORDS.sub(_in_digits, re.sub(rf"(?m)^ {{0,{indent}}}", "", text).strip())
    if (row := _LETTERS_ALONE.fullmatch(text)) and len(letters := re.findall("[A-Z]", row[1])) == asked:
        is_word = row[1].isalpha() and max(letters) > "F"
        pairs = [] if is_word else [(str(number), letter) for number, letter in enumerate(letters, 1)]
    if pairs:
        return _labelled(pairs)
    lines, column = [], None
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        row = re.match(r"(?:question|q|answer)? ?(\d{1,4})\b", cells[0], re.IGNORECASE) if len(cells) > 1 else None
        if row and (len(cells) == 2 or (column and column < len(cells))):
            line = _labelled([(row[1], cells[1 if len(cells) == 2 else column or 1])])
        elif len(cells) > 2 and not row:
            column = next((at for at, cell in enumerate(cells) if re.search("(?i)answer|letter|choice", cell)), column)
        elif len(found := _PAIR.findall(line)) > 1 and _PAIR.sub("", line).strip()[-1:] in ":":
            line = _labelled(found)
        lines.append(line)
    return "\n".join(lines)


def _in_digits(mark: re.Match[str]) -> str:
    if mark[2]:
        return f"{mark[1]} {CARDINALS.index(mark[2].lower()) + 1}"
    return f"{mark[4] or 'Question'} {ORDINALS.index(mark[3].lower()) + 1}"


def _labelled(pairs: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"ANSWER {number}: {answer}" for number, answer in pairs)


def _json_pairs(value: Any, asked: int | None) -> Iterator[tuple[str, str]]:
    """A number is in an answer's key, or in a field beside it. Otherwise a list must have one for each question."""
    if isinstance(value, list):
        for place, entry in enumerate(value, 1):
            own = list(_json_pairs(entry, None)) if isinstance(entry, dict) else []
            yield from own or ([(str(place), answer_of(entry) or "")] if len(value) == asked else [])
    elif isinstance(value, dict):
        numbers = [found[1] for name in _NUMBER_KEYS if (found := _numbered_key(str(value.get(name))))]
        if numbers and (answer := answer_of(value)) is not None:
            yield numbers[0], answer
            return
        for name, entry in value.items():
            if found := _numbered_key(name):
                yield found[1], answer_of(entry) or ""
            elif "answer" in name.lower() or len(value) == 1:
                yield from _json_pairs(entry, asked)


def _numbered_key(name: str) -> re.Match[str] | None:
    return re.fullmatch(r"(?:answer|question|q|a)?[ _-]?(\d{1,4})[:.]?", name, re.IGNORECASE)

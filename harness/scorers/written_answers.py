"""The answer in a reply to a question that has no options: what it marks as its answer, or else its first words."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

import yaml

from qa_corpus.english.answers import normal_words

_DECLINES = [["unanswerable"], ["no", "answer"]]
_MOST_JSON_OPENINGS = 100
# So that no value is nested too deeply to walk.
_MOST_JSON_BRACKETS = 500
_MOST_LOOSE_BRACKETS = 50
# A reply that is one short object or list, as Python or YAML would write it.
_LOOSE_VALUE = re.compile(
    r"(?:```\w{0,20}\s{0,9})?(\{(?=.*:)[^*]{1,2000}\}|\[[^*]{1,2000}\])\s{0,9}(?:```)?", re.DOTALL
)
_JSON_OPENING = re.compile(r'\{\s*"|\[\s*["{]')
_ANSWER_KEY = re.compile(r"(?:(?:final|short|correct|best)[ _]?)?(?:answers?|response)(?:[ _]?text)?", re.IGNORECASE)
_MARKUP = [
    (re.compile(r"\\(?:text|math)[a-z]{0,4}\{([^{}]{0,500})\}"), r"\1"),
    (re.compile(r"\\(?:boxed|fbox)\{((?:[^{}]|\{[^{}]{0,50}\}){0,500})\}\${0,2}"), r"\nAnswer: \1\n"),
    (re.compile(r"<(?:final_?)?answer>|\[answer\]|<\|begin_of_box\|>", re.IGNORECASE), "\nAnswer: "),
    (re.compile(r"</?(?:b|i|em|strong|span|code)>|~~[^~\n]{1,200}~~"), ""),
    (
        re.compile(
            r"</?[a-z_]{1,20}>|</\w{1,20}>|\[/\w{1,20}\]|<\|end_of_box\|>|<br ?/?>|^ {0,8}```\w{0,20}\r?$", re.MULTILINE
        ),
        "\n",
    ),
    (re.compile(r"\*\*|__|`|\$\$|\\[()\[\]]|(?<!\w)[*_](?=\w)|(?<=[\w.!?:])[*_](?!\w)"), ""),
    (re.compile(r"\\ "), " "),
]
_ANSWER = r"(?:(?:the|my|final|short|correct|best|right|brief) ){0,3}answer(?: to (?:the|this|your) question)?"
_LABEL = re.compile(
    rf"(?:^[^\w\n]{{0,8}}|[.!,] |\b(?:so|here(?: is|['’]s)) ){_ANSWER}(?: ?\([^()\n]{{0,30}}\))?"
    rf"(?:[\")\]]? ?[:：=]| [-–—] | *$)|\b{_ANSWER} (?:is|would be) ?[:：]",
    re.IGNORECASE | re.MULTILINE,
)
_PHRASE = re.compile(
    rf"\b{_ANSWER}(?: to)?(?: [\"“][^\"”\n]{{1,300}}[\"”]|,? (?:based on|according to) [\w ]{{1,40}}?,?)?"
    r" (?:is|would be|must be)(?:\.{3}|…)? "
    r"(?!(?:\w+ly )?(?:not|found|stated|given|based|supported|mentioned|implied|clear|taken"
    r"|in the (?:text|passage))\b)",
    re.IGNORECASE,
)
_SOURCE = r"(?:the|this|your) (?:\w+ )?(?:passage|text|story|context|excerpt|summary|information|book)"
_OPENER = re.compile(
    r"(?:(?:sure(?: thing)?|certainly|of course|okay|ok|absolutely|well|(?:good|great) question)[,.!:](?: |$)"
    r"|(?:based on|according to) (?:\w+ ){0,6}?(?:passage|text|story|context|excerpt|summary|information|author)"
    r"(?: \w+){0,5}[,:] "
    rf"|(?:based on|according to|from|in) {_SOURCE}(?: provided| given| above)?[,:] |A: ){{0,3}}",
    re.IGNORECASE,
)
_ANNOUNCING = (
    r"(?:answer|response|reply|output|assistant|tl;?dr|in short|in brief|briefly|in a few words"
    r"|antwort|réponse|respuesta|resposta|risposta|ответ|答案)"
)
# A line that announces the answer, repeats the question, or tells what the model is about to do.
_LEAD_IN = re.compile(
    rf"#{{1,6}} |.*(?:[:：?]|\banswer is\W*)$|(?:\w+ )?{_ANNOUNCING}$|\w+ing(?:\.{{3}}|…)$"
    r"|(?:let(?: me|['’]s| us)|I(?:['’]ll| will| need to)|here(?: is|['’]s)) ",
    re.IGNORECASE,
)
# What stands before a colon is a lead-in if it speaks of the reply itself, or is a sentence that the answer completes.
_BEFORE_COLON = re.compile(
    rf"^(?:(?:(?:the|my|final|short|brief|here is|here['’]s) ){{0,3}}{_ANNOUNCING}"
    r"(?: (?:in|to|from|based) [\w ]{1,40})?|[^:：\n]{1,200} (?:is|are|was|were|would be)) ?[:：] (?=\S)",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(r"^[ #]{0,8}conclusion ?(?:[:：]|$)", re.IGNORECASE | re.MULTILINE)
_AFTERWORD = re.compile(r"(?<=\S)(?:\.? \(?(?:explanation|reason(?:ing)?|evidence|source): .*| \[\d{1,3}\]\.?)$", re.I)
_BULLET = re.compile(r"(?:[-*•>]|\d{1,2}[.)]) +(?=\D)")
_FEW_WORDS = 4


def written_answer(reply: str) -> str:
    """Nothing if the reply declines to answer."""
    answer = _from_json(reply)
    if answer is None:
        answer = _AFTERWORD.sub("", _from_text(reply))
    return "" if normal_words(answer) in _DECLINES else answer


def has_answer(reply: str) -> bool:
    """Whether it has got past any lead-in."""
    return any(map(_says_something, _lines(_without_markup(reply))))


def lines_of_substance(reply: str) -> list[str]:
    """Its lines, without their bullets and without lead-ins."""
    lines = filter(_says_something, _lines(_without_markup(reply)))
    return [_BULLET.sub("", line, count=1) if _BULLET.match(line) else line for line in lines]


def json_values(text: str) -> Iterator[Any]:
    """The objects and arrays that stand in a text, whatever is around them."""
    if (loose := _loose_value(text)) is not None:
        yield loose
        return
    decoder, start = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_JSON_OPENINGS):
        if not (opening := _JSON_OPENING.search(text, start)):
            return
        try:
            value, start = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            start = opening.start() + 1
        else:
            if sum(text.count(bracket, opening.start(), start) for bracket in "[{") <= _MOST_JSON_BRACKETS:
                yield value


def _loose_value(text: str) -> Any:
    """YAML reads what a model means as JSON, with single quotes, bare keys or a last comma. None for true JSON."""
    if not (whole := _LOOSE_VALUE.fullmatch(text.strip())) or sum(map(text.count, "[{")) > _MOST_LOOSE_BRACKETS:
        return None
    try:
        json.loads(whole[1], strict=False)
    except ValueError:
        with suppress(yaml.YAMLError):
            return yaml.load(whole[1], yaml.BaseLoader)
    return None


def answer_of(value: Any) -> str | None:
    """The text of a JSON value, or of the field that holds its answer."""
    if isinstance(value, dict):
        names = [name for name in value if _ANSWER_KEY.fullmatch(name) or len(value) == 1]
        names.sort(key=lambda name: "answer" in name.lower())
        return answer_of(value[names[-1]]) if names else None
    if isinstance(value, list):
        return ", ".join(filter(None, map(answer_of, value)))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else " ".join(str(value).split())


def _from_json(reply: str) -> str | None:
    answers = [answer_of(value) for value in json_values(reply) if isinstance(value, dict)]
    return next((each for each in reversed(answers) if each is not None), None)


def _from_text(reply: str) -> str:
    text = _without_markup(reply)
    for label in reversed(list(_LABEL.finditer(text)) or list(_CONCLUSION.finditer(text))):
        if answer := _first_words(_lines(text[label.end() :]), ends_with_lead_in=False):
            return answer
    lines = _lines(text)
    first = _first_words(lines, ends_with_lead_in=not _LABEL.search(text))
    # After a short first line, "the answer is" belongs to the explanation.
    for line in reversed(lines) if len(first.split()) > _FEW_WORDS else [first]:
        if phrases := list(_PHRASE.finditer(line)):
            return line[phrases[-1].end() :]
    return first


def _first_words(lines: list[str], ends_with_lead_in: bool) -> str:
    """The first line that is no lead-in, with the rest of a list that it begins."""
    at = next((at for at, line in enumerate(lines) if _says_something(line)), None)
    if at is None:  # An answer may itself look like a lead-in, as a title that is a question does.
        return next((line for line in lines if line.endswith("?") or ends_with_lead_in), "").lstrip("# ")
    items = list(takewhile(_BULLET.match, lines[at:])) or [lines[at]]
    return ", ".join(_BULLET.sub("", item, count=1) if _BULLET.match(item) else item for item in items)


def _says_something(line: str) -> bool:
    return bool(re.search(r"\w", line)) and not _LEAD_IN.match(line) and not _LABEL.fullmatch(line)


def _lines(text: str) -> list[str]:
    lines = (_OPENER.sub("", line.strip(), count=1).strip() for line in text.splitlines())
    return [_BEFORE_COLON.sub("", line) for line in lines if line]


def _without_markup(text: str) -> str:
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text

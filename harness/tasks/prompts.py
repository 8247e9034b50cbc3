"""How a question is put to a language model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from string import ascii_uppercase
from typing import NamedTuple

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.meta import find_undeclared_variables
from jinja2.sandbox import ImmutableSandboxedEnvironment

from harness.questions import Question
from harness.settings import PromptSettings
from qa_corpus.support.errors import InputError, first_line

Turn = dict[str, str]
"""A chat message: its `role` and its `content`."""

_VARIABLES = ("context", "question", "options", "letters", "choices", "title", "author", "instruction")
_BE_BRIEF = "Reply in a few words."
_LAST_LINE = 'End your reply with a line of the form "ANSWER: X", where X is the letter of the right option.'
_LAST_LINES = 'End your reply with one line for each question, of the form "ANSWER 1: X", where X is {}.'


class Style(Enum):
    """What stands for the answer."""

    OPTION_TEXT = auto()
    LETTER = auto()
    LAST_LINE = auto()
    """A reply that the model writes, which ends with a letter."""
    FEW_WORDS = auto()


class Shot(NamedTuple):
    """A solved question. `answer` is an option's index, or the text for a question with no options."""

    question: Question
    answer: int | str


@dataclass(frozen=True, slots=True)
class Numbered(Question):
    """Several questions on one context, in one message. Its own fields are the first's."""

    questions: tuple[Question, ...]


def numbered(questions: Sequence[Question]) -> Question:
    """A lone question stays as it is."""
    return _numbered(questions) if len(questions) > 1 else questions[0]


def _numbered(questions: Sequence[Question]) -> Numbered:
    first = questions[0]
    work = {"title": first.title, "author": first.author, "variant": first.variant}
    return Numbered(first.id, first.context, first.text, first.options, tuple(questions), **work)


@dataclass
class Prompts:
    template: Template | None = None
    system: str | None = None
    shots: Sequence[Shot] = ()
    shows_options: bool = True

    @classmethod
    def of(cls, settings: PromptSettings) -> "Prompts":
        if not settings.prompt:
            return cls(system=settings.system)
        shows_options = not variables_of(settings.prompt).isdisjoint({"choices", "options"})
        return cls(compiled(settings.prompt), settings.system, shows_options=shows_options)

    def turns(self, question: Question, style: Style) -> list[Turn]:
        """The system message, the shots and then the question."""
        turns = [{"role": "system", "content": self.system}] if self.system else []
        for solved, answer in self.shots:
            shown = solved if question.context else replace(solved, context="")
            solution = _solution(solved, answer, style)
            if isinstance(question, Numbered):
                shown, solution = _numbered([shown]), f"ANSWER 1: {solution.removeprefix('ANSWER: ')}"
            turns.append({"role": "user", "content": self.message(shown, style)})
            turns.append({"role": "assistant", "content": solution})
        return [*turns, {"role": "user", "content": self.message(question, style)}]

    def message(self, question: Question, style: Style) -> str:
        if isinstance(question, Numbered):
            return _numbered_message(question)
        choices = lettered_options(question) if style in (Style.LETTER, Style.LAST_LINE) else ""
        if choices and not self.shows_options:
            raise InputError(
                "--prompt does not show the options, and the model must name one. Put {{ choices }} in it."
            )
        instruction = {Style.LAST_LINE: _LAST_LINE, Style.FEW_WORDS: _BE_BRIEF}.get(style, "")
        if self.template is None:
            # The context comes first, so that questions on one text share a prefix.
            asked = f"{opening(question)}\n\nQuestion: {question.text}".lstrip()
            return "\n".join(filter(None, [asked, choices, instruction]))
        values = [question.context, question.text, question.options, ascii_uppercase[: len(question.options)], choices]
        values += [question.title, question.author, instruction]
        try:
            return self.template.render(dict(zip(_VARIABLES, values, strict=True))).strip()
        except Exception as error:  # A template can divide by zero as well as leave the sandbox.
            raise InputError(f"--prompt failed on question {question.id}: {first_line(error)}. Correct it.") from error


def _numbered_message(asked: Numbered) -> str:
    questions = [
        f"Question {number}: {question.text}\n{lettered_options(question)}".rstrip()
        for number, question in enumerate(asked.questions, 1)
    ]
    answer = "the letter of the right option" if asked.options else "the answer in a few words"
    return "\n\n".join([opening(asked), *questions, _LAST_LINES.format(answer)]).lstrip()


def opening(question: Question) -> str:
    """With no context, only the work's name lets a model show what it remembers."""
    if question.context or not question.title:
        return question.context
    return f'This question is about "{question.title}"' + f" by {question.author}" * bool(question.author) + "."


def letters_of(question: Question) -> list[str]:
    if len(question.options) > len(ascii_uppercase):
        raise InputError(f"Question {question.id} has more options than letters. Use --scorer likelihood.")
    return list(ascii_uppercase[: len(question.options)])


def lettered_options(question: Question) -> str:
    return "\n".join(map("{}. {}".format, letters_of(question), question.options))


def variables_of(source: str) -> set[str]:
    return find_undeclared_variables(ImmutableSandboxedEnvironment().parse(source))


def compiled(source: str) -> Template:
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    try:
        used = variables_of(source)
        template = environment.from_string(source)
    except TemplateSyntaxError as error:
        raise InputError(f"--prompt, line {error.lineno}: {error.message} Write it as a Jinja template.") from error
    except (RecursionError, SyntaxError) as error:
        raise InputError("--prompt is nested too deeply. Simplify it.") from error
    if unknown := sorted(used - set(_VARIABLES)):
        raise InputError(f"--prompt uses {unknown[0]!r}, which is unknown. It may use: {', '.join(_VARIABLES)}.")
    if "question" not in used:
        raise InputError("--prompt does not show the question. Put {{ question }} in it, with two braces on each side.")
    return template


def _solution(question: Question, answer: int | str, style: Style) -> str:
    if isinstance(answer, str):
        return answer
    if style is Style.OPTION_TEXT:
        return question.options[answer]
    return "ANSWER: " * (style is Style.LAST_LINE) + letters_of(question)[answer]

"""`write-quiz`: a chat model writes a quiz file for a book, mends what fails the checks, and sits the quiz blind."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from harness.endpoints.chat import ChatClient
from harness.endpoints.tokens import prompt_tokens
from harness.evaluation.earlier_answers import CHOICES, Choice
from harness.outputs import Reply, unanswered_cause
from harness.questions import Question as Asked
from harness.scorers.replies import scored_reply, without_thinking
from harness.settings import EndpointSettings
from harness.tasks.prompts import Numbered, Prompts, Style, Turn, numbered
from qa_corpus.books.files import MarkedText
from qa_corpus.books.formats import read_book
from qa_corpus.books.matter import authors_text
from qa_corpus.english.text import paragraphs_over, texts_of
from qa_corpus.quizzes.drafts import INSTRUCTIONS, check_draft
from qa_corpus.quizzes.editions import draw_edition, unwrapped
from qa_corpus.records import KINDS, Question
from qa_corpus.retrieval.book_text import GAP
from qa_corpus.sources.quiz_files import document_of
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted
from qa_corpus.support.storage import hash_value, write_atomically

logger = logging.getLogger(__name__)

ROUNDS = 4
"""The first draft, and three chances to mend it."""

_REPLIES_VERSION = 1
_BLIND_EDITION = 1
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 2_000
_FORM = "Reply with the JSON object alone."


@dataclass
class Report:
    """What became of the model's questions."""

    out: Path
    replies: Path
    kept: list[Question] = field(default_factory=list)
    sent_back: int = 0
    """Drafts of a question that failed a check."""
    hard: int = 0
    """Missed with the whole book, answered from the evidence alone, and kept."""
    doubtful: list[Question] = field(default_factory=list)
    """Missed even with the evidence alone, and dropped."""


@dataclass(frozen=True)
class _Book:
    text: str
    title: str
    author: str
    gutenberg_id: int | None


def count_requests(book: Path) -> dict[str, Any]:
    """For a dry run. Every round and the blind reading send the whole book, and its earlier replies too."""
    text = _read(book).text
    turns = _first_turns(text)
    return {"prompt": turns, "prompt_tokens": prompt_tokens(turns, text), "most_requests": ROUNDS + 1}


def write_quiz(book: Path, model: str, out: Path, settings: EndpointSettings, choice: Choice) -> Report:
    if out.suffix.lower() != ".json" or out.is_dir():
        raise InputError(f"Cannot write a quiz to {out}. Give --out a file whose name ends in .json.")
    if out.exists() and choice != "overwrite":
        raise InputError(f"{out} exists, and is left as it is. Choose another --out, or add --overwrite.")
    novel, report = _read(book), Report(out, out.with_suffix(".replies.jsonl"))
    writer = _LoggedClient(ChatClient(model, settings), model, report.replies, choice)
    _sit_blind(novel, _draft(novel, writer, report), writer, report)
    if not report.kept:
        raise InputError(
            f"None of the model's questions passed. Its replies are in {report.replies}. Try a stronger model."
        )
    document = document_of(report.kept, novel.title, novel.author, novel.gutenberg_id)
    write_atomically(out, json.dumps(document, indent=1, ensure_ascii=False) + "\n")
    return report


def _read(path: Path) -> _Book:
    """As a build will read it, so that what is found once here is found once there."""
    file = read_book(path)
    title, author = file.header.title or Path(path.name.removesuffix(".gz")).stem, file.header.author
    story, _ = authors_text(file.cleaned, title, author)
    return _Book(unwrapped(story).text, title, author, file.header.gutenberg_id)


def _first_turns(text: str) -> list[Turn]:
    return [{"role": "user", "content": f"{text}\n\n{INSTRUCTIONS.read_text(encoding='utf-8')}\n{_FORM}"}]


def _draft(book: _Book, writer: "_LoggedClient", report: Report) -> list[Question]:
    turns, sound, questions = _first_turns(book.text), list[Any](), list[Question]()
    for number in range(1, ROUNDS + 1):
        logger.info("Asking for the quiz, round %d of up to %d.", number, ROUNDS)
        reply = writer.ask(turns)
        if unanswered_cause(reply) == "refused":
            raise InputError(f"The model refused. Its replies are in {report.replies}. Try another.")
        entries = sound + [each for each in _entries_in(reply.text or "") if each not in sound]
        passed, faults = check_draft(entries, book.text, book.title)
        chosen = _within_quota(passed)
        sound, questions = [entries[index] for index in chosen], [passed[index] for index in chosen]
        report.sent_back += len({index for index, _ in faults})
        if not (lacking := Counter(KINDS) - Counter(each.kind for each in questions)):
            break
        listed = [
            f"- {json.dumps(entries[index].get('question'), ensure_ascii=False)}: {fault}" for index, fault in faults
        ]
        turns += [
            {"role": "assistant", "content": without_thinking(reply.text or "") or "(nothing)"},
            {"role": "user", "content": _request_to_mend(len(questions), listed, lacking)},
        ]
    return questions


def _entries_in(reply: str) -> Iterator[dict[str, Any]]:
    """Every whole question, wherever it stands, so that a reply that was cut off or wrapped in prose still counts."""
    text, decoder = without_thinking(reply), json.JSONDecoder(strict=False)
    for opening in list(_OBJECT_START.finditer(text))[:_MOST_OBJECTS]:
        with suppress(ValueError, RecursionError):
            if "question" in (value := decoder.raw_decode(text, opening.start())[0]):
                yield value


def _within_quota(passed: dict[int, Question]) -> list[int]:
    counts, chosen = Counter[str](), []
    for index, question in passed.items():
        counts[question.kind] += 1
        if counts[question.kind] <= KINDS[question.kind]:
            chosen.append(index)
    return chosen


def _request_to_mend(accepted: int, faults: Sequence[str], lacking: Counter[str]) -> str:
    wanted = ", ".join(f"{count} {kind}" for kind, count in lacking.items())
    failed = ["These failed a check. Edit 1 is the answering edit, and the others are the decoys.", *faults]
    return "\n".join(
        [
            f"The quiz now has {counted(accepted, 'question')}, which you need not repeat.",
            *(failed if faults else []),
            f"Mend or replace questions so as to add these kinds: {wanted}. {_FORM}",
        ]
    )


def _sit_blind(book: _Book, questions: list[Question], reader: "_LoggedClient", report: Report) -> None:
    """In a new conversation, with no key. A missed question is asked again on its evidence, to tell hard from wrong."""
    if not questions:
        return
    logger.info("Asking the %s blind, on an edition of the book.", counted(len(questions), "question"))
    edition, drawn = draw_edition(MarkedText(book.text), questions, [each.text for each in questions], _BLIND_EDITION)
    for question, own, is_right in zip(questions, drawn, _sitting(reader, edition.text, drawn), strict=True):
        evidence = GAP.join(texts_of(edition.text, paragraphs_over(edition.text, own.evidence + own.decoys)))
        if is_right or _sitting(reader, evidence, [own])[0]:
            report.kept.append(question)
            report.hard += not is_right
        else:
            report.doubtful.append(question)


def _sitting(reader: "_LoggedClient", text: str, questions: list[Question]) -> list[bool]:
    """Whether the reader's answer to each is its key."""
    asked = [Asked("", text, each.text, each.options) for each in questions]
    reply = reader.ask(Prompts().turns(together := numbered(asked), Style.LAST_LINE))
    replies = [
        replace(reply, number=at + 1, questions_asked=len(asked)) if isinstance(together, Numbered) else reply
        for at in range(len(asked))
    ]
    scores = [scored_reply(own, each, False).scores for own, each in zip(replies, asked, strict=True)]
    return [bool(own[question.label or 0]) for own, question in zip(scores, questions, strict=True)]


class _LoggedClient:
    """Each reply is on disk before it is read. The log only grows: --overwrite just marks a new start in it."""

    def __init__(self, client: ChatClient, model: str, path: Path, choice: Choice) -> None:
        self._client, self._model, self._path, self._replies = client, model, path, dict[str, Reply]()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # A kill cut this line short.
                entry = json.loads(line)
                if entry.get("anew"):
                    self._replies = {}
                else:
                    self._replies[entry["request"]] = Reply.from_stored(entry["reply"])
        if self._replies and not choice:
            when = datetime.fromtimestamp(path.stat().st_mtime)
            held = f"{path} holds {counted(len(self._replies), 'answer')} of a model, from {when:%Y-%m-%d %H:%M}"
            raise InputError(f"{held}. {CHOICES}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()  # Before anything is paid for, in case it cannot be written.
        if self._replies and choice == "overwrite":
            self._replies = {}
            self._log({"anew": True})

    def ask(self, turns: list[Turn]) -> Reply:
        if (request := hash_value([self._model, turns])) not in self._replies:
            self._replies[request] = self._client.ask(turns)
            self._log({"request": request, "reply": self._replies[request].as_stored()})
        return self._replies[request]

    def _log(self, entry: dict[str, Any]) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            # The break comes first, to end any line that was cut short.
            file.write("\n" + json.dumps({"format_version": _REPLIES_VERSION} | entry))

import json
import re
from pathlib import Path

import pytest

from qa_corpus.quizzes.drafts import check_draft
from tests.loopback import Reply, says
from tests.quizzes import BOOK, OPTIONS, PEOPLE, VALUES
from tests.support import read_json, write

PATH = "/v1/chat/completions"


def place(day, name):
    return {"find": f"day {day} {name} walked", "becomes": f"day {day} {name}, with {{{'|'.join(VALUES)}}}, walked"}


def detail(day, **changes):
    asked = {"kind": "detail", "question": f"What has Mara on day {day}?", "options": OPTIONS}
    return asked | {"edit": place(day, "Mara")} | changes


def with_decoys(kind, **changes):
    decoys = [place(1, name) for name in PEOPLE[1:]]
    return detail(1, kind=kind, decoys=decoys, quotes=["rang bell 9."]) | changes


def test_the_decoys_are_rotated_so_that_each_option_is_in_every_edition_once():
    passed, faults = check_draft([with_decoys("plot")], BOOK, "")
    assert not faults and [edit.decoy for edit in passed[0].edits] == [False, True, True, True]
    for key in range(4):
        shown = [re.search("with (.*),", edit.versions[key])[1] for edit in passed[0].edits]
        assert shown[0] == VALUES[key] and sorted(shown) == sorted(VALUES)


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        (detail(1, options=["A herring", *OPTIONS[1:]]), "repeats a word"),
        (detail(1, options=OPTIONS[:3]), "options"),
        (detail(1, edit={"find": "day 1 Mara", "becomes": "day 1 {a|b} Mara"}), "four values"),
        (detail(1, edit={"find": "day 1 Mara", "becomes": "day 1 " + "very " * 12 + "{a|b|c|d} Mara"}), "13 words"),
        (detail(1, edit=place(11, "Mara")), "not in the book"),
        (detail(1, kind="plot"), "3 decoys"),
        (with_decoys("plot", quotes=["rang bell 1."]), "furthest quote"),
        (with_decoys("occasion", question="What has she the first time?"), "also the first"),
        (with_decoys("absence"), "each of the three"),
    ],
)
def test_a_draft_that_breaks_a_rule_is_told_which(entry, fault):
    passed, faults = check_draft([entry], BOOK, "")
    assert not passed and fault in faults[0][1]


class Writer(list):
    """Stands where the server has a page's replies, and works each out from the request."""

    def __init__(self, server, drafts):
        self.server, self.drafts = server, drafts

    def __getitem__(self, index):
        turns = json.loads(self.server.posted[-1][1])["messages"]
        prompt = turns[0]["content"]
        if "# Writing a quiz" in prompt:
            draft = self.drafts[min(len(turns) // 2, len(self.drafts) - 1)]
            return draft if isinstance(draft, Reply) else self.saying(draft)
        days = re.findall(r"What has Mara on day (\d)", prompt)
        keys = [VALUES.index(re.search(f"day {day} Mara, with (.*?),", prompt)[1]) for day in days]
        # It always misses day 2, and misses day 3 in the whole book.
        letters = [
            "ABCD"[key - (day == "2" or (day == "3" and len(days) > 1))] for day, key in zip(days, keys, strict=True)
        ]
        return self.saying(
            "\n".join(f"ANSWER{f' {n}' if len(days) > 1 else ''}: {x}" for n, x in enumerate(letters, 1))
        )

    def saying(self, text):
        return Reply(json.dumps({"choices": [{"message": {"content": text}}]}).encode())


@pytest.fixture
def write_quiz(cli, server):
    write("books/bell.txt", BOOK)
    first = json.dumps({"questions": [detail(1), detail(2), detail(3), detail(14), detail(5)]})
    server.pages[PATH] = Writer(server, [f"Here it is:\n```json\n{first[:-30]}", json.dumps([detail(4)]), "No more."])
    arguments = ["write-quiz", "books/bell.txt", "m", "--endpoint", f"{server.url}/v1", "--out", "quiz.json"]
    return lambda *flags: cli(*arguments, *flags)


def test_faults_go_back_hard_questions_stay_and_the_file_builds(cli, write_quiz, server):
    outcome = write_quiz()
    assert [each["question"][-2] for each in read_json("quiz.json")["questions"]] == ["1", "3", "4"]
    assert "answered 2 of 4 from the whole book, and 1 more" in outcome.out and "Mara on day 2" in outcome.out
    assert "'day 14 Mara walked' is not in the book" in json.loads(server.posted[1][1])["messages"][-1]["content"]
    assert not any("becomes" in body.decode() for _, body in server.posted[4:])
    assert cli(*outcome.out.splitlines()[-1].split()[4:]).status == 0


def test_no_reply_is_lost_or_paid_for_twice(write_quiz, server):
    writer = server.pages[PATH]
    writer.drafts, whole = [writer.drafts[0], Reply(status=402)], writer.drafts
    assert write_quiz().status == 1 and "Here it is" in Path("quiz.replies.jsonl").read_text()
    writer.drafts, server.posted = whole, []
    assert "--resume" in write_quiz().err and not server.posted
    assert write_quiz("--resume").status == 0 and len(json.loads(server.posted[0][1])["messages"]) == 3
    assert "is left as it is" in write_quiz("--resume").err
    assert write_quiz("--overwrite").status == 0 and Path("quiz.replies.jsonl").read_text().count("Here it is") == 2


def test_a_dry_run_sends_and_writes_nothing(write_quiz, server):
    assert "prompt tokens" in write_quiz("--dry-run").out
    assert not server.posted and not list(Path().glob("quiz*"))


def test_a_model_that_cannot_do_it_leaves_no_quiz(write_quiz, server):
    server.pages[PATH] = [says('{"question": 3} {"a": ' + "[" * 5000)]
    server.pages[PATH][0].body = server.pages[PATH][0].body.replace(b'"prompt_tokens": 100, ', b"")
    assert "None of the model's questions passed" in write_quiz().err and not Path("quiz.json").exists()

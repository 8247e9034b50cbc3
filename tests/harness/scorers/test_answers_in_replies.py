"""Answers in words, and several answers in one reply. The replies here and in `cases` are model-written."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import run_evaluation
from harness.endpoints.chat import ChatClient
from harness.evaluation.rescoring import rescore_run
from harness.outputs import Reply
from harness.questions import Question
from harness.scorers.replies import scored_reply
from harness.scorers.written_answers import has_answer
from qa_corpus.english.answers import exact_match, normal_words, word_f1
from tests.support import predictions, read_json, write

CASES = Path(__file__).with_name("cases")
ASKED = ["Who hides the key?", "Who rows?", "Who rings the bell?"]
NAMES = ("Piet", "Marta", "Jan", "Anna")
PLAIN = "ANSWER 1: B\nANSWER 2: C\nANSWER 3: D"
OPTIONS = "A. Piet\nB. Marta\nC. Jan\nD. Anna\n"


def in_words(text):
    return scored_reply(Reply(text=text), Question("q", "", "Who keeps the inn?", ()), False).text


def batch(text, options=NAMES, asked=3):
    read = [
        scored_reply(Reply(text=text, number=at, questions_asked=asked), Question("q", "", each, options), False)
        for at, each in enumerate(ASKED, 1)
    ]
    if not options:
        return [each.text for each in read]
    return "".join("ABCD"[each.scores.index(1)] if any(each.scores) else "-" for each in read)


@pytest.fixture
def run_case(cli, server, monkeypatch):
    def run(name, *build_flags, **flags):
        cases, prompts = read_json(CASES / f"{name}_replies.json"), []

        def ask(_, turns, **extras):
            prompts.append(prompt := turns[-1]["content"])
            return Reply(text=next(each["reply"] for each in cases if each["when"] in prompt), model="m")

        monkeypatch.setattr(ChatClient, "ask", ask)
        assert cli("build", CASES / f"{name}.csv", *build_flags, "--out=data").status == 0
        results = run_evaluation("m", data="data", endpoint=f"{server.url}/v1", split="all", out="run", **flags)
        assert rescore_run("run", out="again")["changed"] == 0
        return results, cases, prompts

    return run


def test_a_users_open_questions_are_scored_and_submitted_by_their_meaning(cli, run_case):
    results, cases, prompts = run_case("open", "--column=answer=answer")
    f1 = {normal_words(row["label"][0])[-1]: word_f1(row["prediction"], row["label"]) for row in predictions(results)}
    assert f1 == {normal_words(each["reference"])[-1]: each["right_f1"] for each in cases}
    assert (results["metrics"]["answerable"], results["metrics"]["f1"]) == (12, pytest.approx(11 / 12))
    assert not any("unanswerable" in prompt for prompt in prompts)
    assert cli("submit", "run", "--out=board/submissions").status == 0
    [entry] = json.loads(cli("leaderboard", "board", "--data=data", "--json").out)["boards"][0]["entries"]
    assert entry["metrics"]["f1"] == pytest.approx(11 / 12) and "scoring version" not in " ".join(entry["flags"])


def test_a_submission_from_before_the_new_rule_still_verifies(cli, run_case, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("harness.tasks.text.TextTask.changed_in", 0)
        earlier.setattr("harness.evaluation.plan.SCORING_VERSION", 3)
        earlier.setattr("harness.tasks.text.TextTask.squad_rule_for_all", True)
        results, *_ = run_case("open", "--column=answer=answer")
    assert results["metrics"]["answerable"] == 11
    assert cli("submit", "run", "--out=board/submissions").status == 0
    [entry] = json.loads(cli("leaderboard", "board", "--data=data", "--json").out)["boards"][0]["entries"]
    assert entry["metrics"]["f1"] == results["metrics"]["f1"] and "scoring version 3" in entry["flags"]
    assert rescore_run("run")["metrics"]["answerable"] == 12


def test_squads_files_keep_squads_rule(cli):
    asked = {"id": "q1", "question": "How many crowns?", "answers": [{"text": "3.5", "answer_start": 9}]}
    paragraph = {"context": "She pays 3.5 crowns.", "qas": [asked]}
    write("dev.json", json.dumps({"data": [{"title": "Coat", "paragraphs": [paragraph]}]}))
    assert cli("build", "dev.json", "--config=open", "--out=data").status == 0
    assert run_evaluation(lambda question: "35", data="data", split="all")["metrics"]["f1"] == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("twenty one", "Twenty–one."),
        ("1,000 crowns", "1000\u00a0crowns"),
        ("the U.S.A.", "USA"),
        ("«ﬁre…»", "fire"),
        ("mill\u00adstone", "millstone"),
        ("−5", "-5"),
        ("3½", "3 1/2"),
        ("Straße", "STRASSE"),
        ("the key—a small one", "key, small one"),
        ("(A)", "a"),
        ("$3.50.", "3.50"),
        ("1\u202f000", "1000"),
        ("J. R. R. Hale", "J.R.R. Hale"),
        ("O′Hara", "Oʻhara"),
        ("Æsop", "Aesop"),
    ],
)
def test_typography_changes_no_answer(one, other):
    assert exact_match(one, [other]) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *[("-5", "5"), (".5", "5"), ("1/2", "12"), ("3:30", "330"), ("3-5", "35"), ("3,5", "35"), ("10²", "102")],
        *[("vitamin A", "vitamin"), ("A", ""), ("A", "the"), ("?", ""), ("C++", "C"), ("कम", "काम")],
    ],
)
def test_what_changes_the_meaning_is_kept(one, other):
    assert exact_match(one, [other]) == 0


@pytest.mark.parametrize(
    "text",
    [
        "Odo",
        "Sure! Odo",
        "Sure!\n\nHere is the answer.\n\n> Odo",
        "According to the passage, Odo",
        "Based on the text, the answer is **Odo**",
        "Here's the answer: Odo",
        "**Answer**\n\nOdo\n\n**Explanation:** He pours the ale.",
        "Odo\n\nThe answer is in line two.",
        "The inn has had two keepers so far.\nSo the answer is Odo",
        "Answer: Piet\nNo, wait.\nFinal answer: Odo",
        "Who keeps the inn?\nOdo",
        "Sure!\nQuestion: Who keeps the inn?\nA: Odo",
        "```\nOdo\n```",
        '{\n  "reasoning": "The answer is: hidden",\n  "answer": "Od\\u006f"\n}',
        "The final answer is $\\boxed{\\text{Odo}}$.",
        "<answer>\nOdo\n</answer>",
        "# Reply\n---\n- *Odo*",
        "答案：\nOdo",
        "```python\n{'answer': 'Odo',}\n```",
        '{"response": "Odo", "confidence": 0.9}',
        "<think>Piet?</think><response><b>Odo</b></response>",
        "[ANSWER]Odo[/ANSWER]",
        "In short: Odo",
        "Réponse : Odo",
        "The keeper of the inn is: Odo",
        "Absolutely!\nThinking...\nThe answer is...\nOdo",
        "Based on the information given in the text, Odo",
        'The answer to "Who keeps the inn?" is Odo',
        "The answer, based on the passage, is Odo",
        "✅ Answer: ~~Piet~~ Odo. Explanation: he pours the ale.",
        "Reasoning:\nHe pours the ale.\n\nConclusion:\nOdo",
        "**Short response**\n\nOdo [1]",
    ],
)
def test_a_lead_in_is_not_the_answer(text):
    assert in_words(text) == "Odo"


@pytest.mark.parametrize(
    "text",
    [
        "A",
        "3.5",
        "-5",
        "In the well",
        "Who Goes There?",
        "She would not answer",
        "Let me go",
        "snake_case",
        "?",
        "Answer the door",
        "Jane Eyre: An Autobiography",
        "In the library, under the desk",
        "5 < 6 > 2",
        "[sic]",
    ],
)
def test_a_plain_answer_stays_whole(text):
    assert in_words(text) == text


def test_lists_and_declining():
    assert in_words("They are:\n1. Odo\n2. Mara\nBoth are named.") == "Odo, Mara"
    assert in_words("The answer is:\n“Unanswerable.”") == in_words("The answer is:") == ""


def test_a_local_model_writes_on_past_a_lead_in():
    assert [has_answer(text) for text in ["", "The answer is:", "```json\n{", "## Answer\nOdo"]] == [0, 0, 0, 1]


def test_every_form_of_a_batched_reply_gives_each_question_its_own_answer(run_case):
    results, cases, _ = run_case("batched", "--config=summary", questions_per_request=3)
    found = {each["form"]: batch(each["reply"]) for each in cases}
    assert found == dict.fromkeys(found, "BCD") | {"skips": "B-D", "all one": "B--"}
    assert results["metrics"]["accuracy"] == pytest.approx(42 / 45)


@pytest.mark.parametrize(
    "text",
    [
        '{"answer_1": "B", "answer_2": "C", "answer_3": "D", "answer_4": "A"}',
        '```json\n{"all": [{"question": 3, "answer": "D"}, {"id": 1, "answer": "B"}, {"q": 2, "answer": "C"}]}\n```',
        '{"answers": ["B", "C", "D"]}',
        '{"1": {"answer": "Marta", "why": "Not A"}, "2": "c", "Q3": "D"}',
        "B, C, D",
        "BCD",
        "The answers are B, C, and D.",
        "{1: 'B', 2: 'C', 3: 'D'}",
        "Here are my answers:\n- B. Marta\n- C. Jan\n- D. Anna",
        "Marta\nJan\nAnna",
        "Answers:\n  1. B\n  2. C\n  3. D",
        "[1] B\n2 → C\n3\tD",
        "Answer one: B\nANSWER\u00a02: C\nAns. 3: D",
        "For the first question, the answer is B.\nSecond: C\nThe third answer is D.",
        "For question 1, the answer is B. For question 2, the answer is C. For question 3, the answer is D.",
        "Marta hides it.\nANSWER: B\n\nJan rows.\nANSWER: C\n\nAnna rings.\nANSWER: D",
        "Who rows?\nANSWER: C\nWho hides the key?\nANSWER: B\nWho rings the bell? D",
        "1. Who rows?\nC\n2. Who hides the key?\nB\n3. Who rings the bell?\nD",
        "".join(f"Question {n}: {ASKED[at]}\nANSWER {n}: {'BCD'[at]}\n" for n, at in enumerate([1, 0, 2], 1)),
        f"1. What does the text say?\n2. Is it sure?\n{PLAIN}",
        "ANSWER: B\nANSWER: C\nANSWER: D",
        "Answers: 1-B, 2-C, 3-D",
        "1) B 2) C 3) D",
        "Q1: B, Q2: C, Q3: D",
        "A1: B\nA2: C\nA3: D",
        "<answer1>B</answer1><answer2>C</answer2><answer3>D</answer3>",
        "The answer to question 1 is B.\nThe answer to question 2 is C.\nThe answer to question 3 is D.",
        "| # | Answer | Why |\n|-|-|-|\n| 1 | B | not A |\n| 2 | **C** | A sits |\n| 3 | D. Anna | last |",
        "1. Who hides the key? **B. Marta**\n2. Who rows? C\n3. Who rings the bell?\n   Answer: D",
        "".join(f"### Question {n}: {ASKED[n - 1]}\n{OPTIONS}Answer: {'BCD'[n - 1]}\n" for n in (1, 2, 3)),
        "".join(f"Question {n}: {ASKED[n - 1]}\n{OPTIONS}ANSWER {n}: {'BCD'[n - 1]}\n" for n in (1, 2, 3)),
        "Question 1\n1. Look.\n2. Piet.\nANSWER: B\nQuestion 2\nANSWER: C\nQuestion 3\n1. A\n2. A\n3. A\nANSWER: D",
        "Question 1 is on the key.\nQuestion 2 is on the boat.\nQuestion 3 is on the bell.\n\n1. B\n2. C\n3. D",
        f"Question 1: hard.\nQuestion 2: easy.\nQuestion 3: easy.\n{PLAIN}",
        f"ANSWER 1: A\nANSWER 2: A\nANSWER 3: A\n\n{PLAIN}",
        "ANSWER 1: B\nANSWER 2: A\nANSWER 3: D\nWait, that is wrong.\nANSWER 2: C",
        f"{PLAIN}\nAnswer 1: A is wrong, as he only searches.",
        f"{PLAIN}\n\n1. Who bakes?\nANSWER 1: A\n2. Who sews?\nANSWER 2: A\n3. Who sings?\nANSWER 3: A",
    ],
)
def test_other_clear_forms_are_read(text):
    assert batch(text) == "BCD"


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("ANSWER 1: B\nANSWER 1: C\nANSWER 1: D", "---"),
        ("ANSWER 0: B\nANSWER 1: C", "---"),
        ("ANSWER 2: B\nANSWER 3: C\nANSWER 4: D", "---"),
        ("B, D", "---"),
        ("A. Piet\nB. Marta\nC. Jan", "---"),
        ("My answers follow.\nB\nC", "---"),
        ("Piet sleeps.\nMarta hides it.\nANSWER: B", "---"),
        ("\n".join([*ASKED, "ANSWER: B"]), "---"),
        ("\n".join([*ASKED, "ANSWER 1: B"]), "B--"),
        ("1. Who hides the key?\nB\n2. Who rings the bell?\nD", "B-D"),
        ('["B", "D"]', "---"),
        ("1. Piet.\n2. Anna.\nANSWER 1: B\nANSWER 3: D", "B-D"),
        ("ANSWER 1: B\nANSWER 3: D\nQuestion 2: Who bakes?\nANSWER 2: A", "B-D"),
        ("ANSWER 1:\nANSWER 2: C or D\nANSWER 3: D", "--D"),
    ],
)
def test_an_answer_in_doubt_goes_to_no_question(text, read):
    assert batch(text) == read


@pytest.mark.parametrize(
    "text",
    [
        '{"answer_1": "old Marta", "answer_2": "3.5", "answer_3": "A"}',
        "1. old Marta\n2. 3.5\n3. A",
        "Sure!\nold Marta\n**3.5**\nA",
        "Question 1: Who hides the key?\nAnswer: old Marta\n\nQuestion 2\n3.5\n\nQuestion 3: The answer is:\n**A**",
        "ANSWER 1: old Marta\nANSWER 2: 3.5\nANSWER 3: A\n\nWhy:\nAnswer 1: stated\nAnswer 2: stated\nAnswer 3: stated",
    ],
)
def test_several_answers_in_words(text):
    assert batch(text, ()) == ["old Marta", "3.5", "A"]


def test_replies_of_earlier_runs_are_read_without_their_number_of_questions():
    assert [batch(text, asked=None) for text in [PLAIN, "1. B\n2. C\n3. D", "B, C, D"]] == ["BCD", "BCD", "---"]


FORMS = ["ANSWER {}: {}", "**Answer {}** - {}", "{}. {}", "Q{}: {}", "| {} | {} |", "## Question {}\nThe answer is {}."]


@settings(derandomize=True)
@given(st.sampled_from(FORMS), st.dictionaries(st.integers(1, 3), st.sampled_from("ABCD")))
def test_any_order_and_any_gaps_keep_each_answer_with_its_number(form, answers):
    text = "\n".join(form.format(*each) for each in answers.items())
    assert batch(text) == "".join(answers.get(number, "-") for number in (1, 2, 3))


BITS = [*FORMS, *ASKED, PLAIN, OPTIONS, *'{}[]":|\n 01B', '{"answer":', '["', "\\boxed{", "Answer", "Question"]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(BITS) | st.text(max_size=3)).map("".join))
def test_any_reply_can_be_read(text):
    assert len(batch(text)) == 3 and all("\n" not in each for each in [*batch(text, ()), in_words(text)])


@pytest.mark.parametrize("piece", ['{"a":', '["', "1. B\n", "Answer:\n", "Q1 Who?\n", "\\boxed{", "1B ", "| 1 ", "*"])
def test_a_long_reply_is_read(piece):
    text = piece * (2**17 // len(piece))
    assert in_words(f"{text}\nFinal answer: Odo") == "Odo" and batch(f"{text}\n{PLAIN}") == "BCD"


def test_deeply_nested_json_is_no_crash():
    assert in_words('{"a":' * 900 + '"x"' + "}" * 900 + "\nAnswer: Odo") == "Odo"
    assert batch('{"a":' * 900 + '"x"' + "}" * 900 + f"\n{PLAIN}") == "BCD"

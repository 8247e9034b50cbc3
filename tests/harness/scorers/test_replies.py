import json
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.replies import outcomes
from harness.outputs import Reply
from harness.questions import Question
from harness.scorers.replies import scored_reply
from harness.tasks.thought import parted

MILL = ("Piet", "Marta", "The miller", "Old Anna")
LIST = "A. Piet\nB. Marta\nC. The miller\nD. Old Anna\n"
ECHO = f'Question: Who hides the key?\n{LIST}End with a line of the form "ANSWER: X", where X is the letter.\n'
HARMONY = "<|channel|>analysis<|message|>ANSWER: A<|end|>"

# fmt: off
MEANS_B = [
    "ANSWER: B.", "ANSWER:B", "ANSWER: (b)", "ANSWER: [B]", "ANSWER: <B>", "ANSWER: `B`", "ANSWER: 'B'",
    "**ANSWER: B**", "ANSWER: Option B", "ANSWER: B (Marta)", "ANSWER: B - Marta", "ANSWER: Marta (B)",
    "ANSWER: marta", "ANSWER：Ｂ", "ANSWER:\r\n\r\nB\r\n", "## Answer\nB", "答案：B", "答案是B。", "Réponse : B",
    "Antwort: B", "Ответ: B", "> **B**", "$$\\boxed{\\mathbf{B}}$$",
    "The final answer is $\\boxed{\\textbf{(B) } Marta}$", "\\(B\\)", "<b>B</b>",
    '```json\n{\n  "reason": "A only searches",\n  "answer": "B"\n}\n```', "{'final_answer': 'B', 'sure': true}",
    '{"answer": "B", "explanation": "A is wrong"}', "<answer>\nB. Marta\n</answer>",
    "<final_answer>B</final_answer>", "The answer is not A. The answer is B.", "The answer is B, not A.",
    "It is not A, so the answer is B.", "ANSWER: B, not A or C", "B is correct.",
    "A is wrong. B is the correct answer.", "I choose B.", "I'd go with (B).",
    "I think the answer is probably B.", "It must be Marta.", "The answer is B. Piet looks for it all night.",
    "The answer is A. Wait, no. The answer is B.", "ANSWER: A\nActually, B.", "ANSWER: ~~A~~ B",
    "<answer>A</answer> Wait, that is wrong. <answer>B</answer>",
    "At first I thought the answer is A, but it is B.",
    "ANSWER: B\nIf Piet had hidden it, the answer would be A.", "ANSWER: B\nWrong answer: A",
    "Some say the answer is C. ANSWER: B", "ANSWER: B\n\nNote that Piet actually searches.", ECHO + "ANSWER: B",
    ECHO + "B", LIST + "\nB. Marta", "ANSWER: X\nANSWER: B", "ANSWER: B\nANSWER: X",
    'ANSWER: B\n(The format was, for example, "ANSWER: A".)', "B\n\nQ: Who owns the mill?\nANSWER: C",
    "ANSWER: B\n\n**Question 2:** Who searches?\n" + LIST + "ANSWER: A",
    "ANSWER: B<|im_end|>\n<|im_start|>user\nANSWER: A",
    "B\n\nWhy not the others:\nA. Piet searches.\nC. The miller sleeps.",
    "Going by the text:\n\n**B. Marta**\n\nShe hides it.",
    "The answer is B.\n\nA. Piet: no.\nB. Marta: yes.\nC. The miller: no.\nD. Old Anna: no.", "Marta.",
    "B: she hides it.",
    *(f"<{tag}>ANSWER: A</{tag}>B" for tag in ["thinking",
    "thought", "reasoning", "THINK", "seed:think", "scratchpad"]),
    "◁think▷ANSWER: A◁/think▷B", "<|begin_of_thought|>ANSWER: A<|end_of_thought|>B",
    "```thinking\nANSWER: A\n```\nB",
    "<|START_THINKING|>ANSWER: A<|END_THINKING|><|START_RESPONSE|>B<|END_RESPONSE|>", "B<think>ANSWER: A</think>",
    "<|channel>thought\nANSWER: A<channel|>B",
    HARMONY + "<|start|>assistant<|channel|>final<|message|>B<|return|>",
    "Since Piet does not hide it, the answer is B.", "Although some say C, the correct answer is B.",
    "B because Marta hides it.", "The answer is B. Piet looks for it, but Marta hides it.",
    "analysisThe answer is A.assistantfinalB", "<think>A</think>\n<think>ANSWER: C</think>\nB",
]
MEANS_NOTHING = [
    "The answer is not B", "The answer isn't B.", "ANSWER: not B", "ANSWER: anything but B", "B is wrong.",
    "B is not correct.", "I don't think the answer is B.", "I cannot say that B is correct.", "It is not B.",
    "Definitely not \\boxed{B}", "Neither A nor B is correct.", "I would not choose B.", "ANSWER: B is incorrect",
    "The wrong answer is A.", "ANSWER: A or B", "ANSWER: A/B", "ANSWER: A, B", "ANSWER: B and C", "ANSWER: AB",
    "ANSWER: (A) or (B)", "ANSWER: B?", "ANSWER: Piet or Marta", "ANSWER: B (or maybe C)",
    "\\boxed{A} or \\boxed{B}", "ANSWER: A or ANSWER: B", "A\nB", "The answer is either A or B.",
    "A or B is correct.", "A is correct. B is correct.", '{"answer": ["A", "B"]}',
    "The answer is B if she had it, otherwise C.", "Maybe the answer is B.", "It could be B.", "Is it B?",
    "The answer is B, but C is also possible.", "The answer is B. However, it could also be C.",
    "ANSWER: B. Or C.", "The answer is A. Wait, that is wrong.", "ANSWER: A\nNo, Marta hides it.",
    "ANSWER: A\nANSWER: I don't know", "The answer is A. The answer is B.",
    "The answer is B. Then again, the answer is not B.", "ANSWER: A. Marta", "ANSWER: B (Piet)", "C) Marta",
    "The answer is A: Marta.", "ANSWER: Marta (C)", "A. Marta hides it.", "ANSWER: A key is hidden",
    "The answer is a woman.", "The answer is A woman of the mill.", "I think so.", "ANSWER: E", "ANSWER: N/A",
    "ANSWER: C.S. Lewis", "The answer is Piet's sister.", "ANSWER: Marta's brother", "ANSWER: 2",
    "Piet looks for it.", "Piet, the miller and Old Anna are innocent.", "Vitamin C is good for millers.",
    "ANSWER: X", ECHO, LIST, "Answer:\n" + LIST, "A. Piet only searches.",
    "A. Piet searches all night. Marta hides it.", "Option A: Piet. This is wrong.", "We can rule out:\nC",
    "A. Piet B. Marta C. The miller D. Old Anna", "I don't know.\n\nQuestion: Who looks for the key?\nANSWER: A",
    "Question: Who looks for the key?\nANSWER: A", "The answer is A, no wait, B.", "ANSWER: A -> B",
    "ANSWER: C vs D", "ANSWER: A\nB", "Answer: C\nor\nAnswer: D", "The obvious answer is A, but Marta hides it.",
    "It is false that the answer is A.", "The least likely answer is C.", "**A. Piet**\nHe only searches.",
    "The answer is A.\nHowever, the text shows that Marta hides it.", "<thinking>ANSWER: A", "[THINK]ANSWER: A",
    HARMONY, "ANSWER: A</think>", "<think>ANSWER: A</think>I cannot tell.",
]
OTHER_OPTIONS = [
    (("B", "A", "D", "C"), {"ANSWER: B": "B", "ANSWER: B. A": "B", "ANSWER: A. D": None, "The answer is B": None}),
    (("I", "II", "III"), {"ANSWER: I": "A", "ANSWER: II": "B", "I do not know": None, "ANSWER: C. I think so.": "C"}),
    (("Tea", "Rum", "A and B", "Neither A nor B"), {
        "ANSWER: A and B": "C", "ANSWER: C. A and B": "C", "ANSWER: Neither A nor B": "D", "ANSWER: A": "A",
        "ANSWER: D) Neither A nor B": "D", "ANSWER: A or B": None}),
    (("Anna", "Anna and Piet", "Old Anna", "None of the above"), {
        "Anna and Piet": "B", "ANSWER: Old Anna": "C", "ANSWER: Anna": "A", "ANSWER: A. Anna and Piet": None,
        "ANSWER: None of the above": "D", "ANSWER: Anna and Marta": None}),
    (("C. Auguste Dupin", "A cat", "D. is gone", "Not guilty"), {
        "C. Auguste Dupin": "A", "ANSWER: A. C. Auguste Dupin": "A", "The answer is a cat.": "B", "ANSWER: A cat": "B",
        "The answer is not guilty.": "D", "ANSWER: C. D. is gone": "C"}),
    (("1", "1.5", "-1", "15"), {"ANSWER: 1.5": "B", "ANSWER: -1": "C", "ANSWER: 1": "A", "ANSWER: 1.2": None}),
    (("Yes", "No"), {
        "No, she never does.": "B", "Yes.": "A", "No idea.": None, "Yes and no.": None,
        "No, I cannot answer that.": None,
        "ANSWER: B. No": "B", "ANSWER: A. No": None, "ANSWER: B\nNo other reading fits.": "B"}),
]
# fmt: on


def read(text, options=MILL, **fields):
    scored = scored_reply(Reply(text=text, **fields), Question("q", "", "Who hides the key?", options), False)
    if not options:
        return scored.text
    return "ABCDE"[scored.scores.index(1)] if any(scored.scores) else None


@pytest.mark.parametrize("case", json.loads(Path(__file__).with_name("replies.json").read_bytes()))
def test_forms_that_servers_send(case):
    content = case["content"]
    text = "".join(part.get("text", "") for part in content) if isinstance(content, list) else content
    assert read(text, finish_reason=case["finish_reason"]) == case["right"]


@pytest.mark.parametrize("text", MEANS_B)
def test_a_clear_choice_is_read(text):
    assert read(text) == "B"


@pytest.mark.parametrize("text", MEANS_NOTHING)
def test_an_unclear_reply_is_no_answer(text):
    assert read(text) is None


@pytest.mark.parametrize(("options", "replies"), OTHER_OPTIONS)
def test_options_that_look_like_letters_or_each_other(options, replies):
    assert {text: read(text, options) for text in replies} == replies


@pytest.mark.parametrize(
    "fields", [{"finish_reason": "length"}, {"finish_reason": "content_filter"}, {"refused": True}]
)
def test_a_reply_that_is_cut_off_or_refused_is_no_answer(fields):
    assert read("ANSWER: B", **fields) is None and read("The shed", (), **fields) == ""


def test_each_question_of_a_request_has_its_own_line():
    text = (
        "<think>ANSWER 4: A</think>ANSWER 1: A\nANSWER 1: B, **Answer 2:** c\nANSWER 3: A or B\nANSWER 5:\nANSWER 11: D"
    )
    assert [read(text, number=number) for number in [1, 2, 3, 4, 5, 11]] == ["B", "C", None, None, None, "D"]
    assert read("ANSWER: B", number=2) is None
    assert read("ANSWER 1: the shed\nANSWER 2: **a loft**", (), number=2) == "a loft"


def test_an_answer_in_words_is_without_thought():
    for text in [
        "[THINK]The attic?[/THINK]The shed",
        "She goes out.\n**Answer:** The shed",
        "The shed\nQ: Why?\nAnswer: Rain",
    ]:
        assert read(text, ()) == "The shed"
    assert read("<think>The attic", ()) == ""
    assert parted("<think>One</think>B<thought>Two</thought>") == ("One\nTwo", "B")


@pytest.mark.parametrize(
    "piece",
    [
        " ",
        "\n",
        "A",
        "A\n",
        "(",
        "<think>",
        "</think>",
        "answer: ",
        "B is correct ",
        "<",
        "A or C, ",
        "\u0301\u0316",
        "ANSWER 1:",
        "```think\n",
    ],
)
def test_a_megabyte_is_read_at_once(piece):
    started = time.process_time()
    text = piece * (2**20 // len(piece)) + "</think>" * ("think" in piece and "`" not in piece)
    assert read(text + "\n```\nANSWER: B\nANSWER 1: B", number=1) == read(text + "\n```\nANSWER: B") == "B"
    assert time.process_time() - started < 5


PIECES = st.lists(st.sampled_from([*MEANS_B[:20], *MEANS_NOTHING[:60], "\n", " "]), max_size=6).map("".join)


@given(st.text() | PIECES, st.lists(st.text(), min_size=2, max_size=5))
def test_any_reply_gives_an_option_or_none(text, options):
    assert read(text, tuple(options)) in [None, *"ABCDE"[: len(options)]]


@given(PIECES, st.sampled_from("ABCD"))
def test_the_last_line_decides_and_thought_never_does(before, letter):
    assert read(f"{before}\nANSWER: {letter}") == read(f"<think>{before}</think>{letter}") == letter
    assert read(f"<think>{before}\nANSWER: {letter}") is None


def test_real_replies_are_read_as_their_tags_say(real_data):
    counts = outcomes(real_data / "nocha" / "data_sample.json")["tags agree"]
    assert counts["as tagged"] >= 0.99 * counts.total() > 900 and not counts["otherwise"]

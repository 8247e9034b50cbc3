from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from harness.models.tokenizing import ChatTemplate, split_thought
from qa_corpus import InputError

SYSTEM = {"role": "system", "content": "Be exact."}
USER = {"role": "user", "content": "Who?"}
TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}[end]{% endfor %}"


def generating(opening, turns=TURNS):
    return turns + "{% if add_generation_prompt %}" + opening + "{% endif %}"


def assistant_as(written):
    return TURNS.replace("{{ m.content }}", "{% if m.role == 'assistant' %}" + written + "{% endif %}{{ m.content }}")


@pytest.fixture(scope="module")
def template(tiny):
    loaded = AutoTokenizer.from_pretrained(tiny("llama"))

    def make(source):
        tokenizer = deepcopy(loaded)
        tokenizer.chat_template = source
        return ChatTemplate(tokenizer)

    return make


SWITCHED = "[assistant]{% if not enable_thinking %}<think></think>{% endif %}"
SHAPES = {
    "ordinary": (generating("[assistant]"), "", ""),
    "spaces a finished turn": (generating("[assistant]", assistant_as(" ")), "", ""),
    "can switch thought off": (generating(SWITCHED), "<think></think>", ""),
    "R1-Distill": (generating("[assistant]<think>"), "", "<think>"),
    "Qwen3-Thinking": (generating("[assistant]<think>", assistant_as("<think></think>")), "<think></think>", "<think>"),
    "gpt-oss": (
        generating("[assistant]", assistant_as("<|channel|>final<|message|>")),
        "<|channel|>final<|message|>",
        "",
    ),
    "cannot continue": ("[user]{{ messages[0].content }}[end][assistant]", "", ""),
    "cannot continue, and thinks": (
        "[user]{{ messages[0].content }}[end][assistant]<think>",
        "<think></think>\n\n",
        "<think>",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_cue_is_outside_any_thought_and_a_reply_may_think(template, shape):
    source, before_cue, before_reply = SHAPES[shape]
    chat = template(source)
    assert chat.for_answer([USER]) == f"[user]Who?[end][assistant]{before_cue}Answer:"
    assert chat.for_reply([USER]) == f"[user]Who?[end][assistant]{before_reply}"
    assert chat.opens_thought == bool(before_reply)


def test_a_template_that_always_opens_a_thought_keeps_the_system_message_and_shots(template):
    chat = template(generating("[assistant]<think>\n"))
    prompt = chat.for_answer([SYSTEM, USER, {"role": "assistant", "content": "B"}, USER])
    assert prompt == "[system]Be exact.[end][user]Who?[end][assistant]Answer: B[end][user]Who?[end][assistant]Answer:"


@pytest.mark.parametrize(
    "turns",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + TURNS,
        TURNS.replace("in messages", "in messages if m.role != 'system'"),
    ],
)
def test_a_system_message_that_has_no_role_opens_the_users_message(template, turns):
    prompt = template(generating("[assistant]", turns)).for_answer([SYSTEM, USER])
    assert prompt == "[user]Be exact.\n\nWho?[end][assistant]Answer:"


def test_a_template_that_fails_names_the_remedy(template):
    with pytest.raises(InputError, match=r"Tools are required.*--no-chat-template"):
        template("{{ raise_exception('Tools are required') }}")


def test_the_date_is_fixed(template):
    dated = "{% if date_string is not defined %}{% set date_string = strftime_now('%d %b %Y') %}{% endif %}"
    in_macro = "{% macro today() %}{{ strftime_now('%Y-%m-%d') }}{% endmacro %}{{ today() }}"
    chat = template(dated + "{{ date_string }}, " + in_macro + generating("[assistant]"))
    assert chat.for_answer([USER]).startswith("26 Jul 2024, 2024-07-26[user]")


@pytest.mark.parametrize(
    ("written", "in_thought", "parts"),
    [
        ("B", False, ("", "B")),
        ("<think>C?</think>B", False, ("C?", "B")),
        ("C?</think>B", True, ("C?", "B")),
        ("ANSWER: C", True, ("ANSWER: C", "")),
        (" <think>ANSWER: C", False, ("ANSWER: C", "")),
        ("[THINK]C?[/THINK]B", False, ("C?", "B")),
        ("<|channel>thought\nC?<channel|>B", False, ("\nC?", "B")),
        ("<|channel|>analysis<|message|>C?<|end|><|start|>assistant<|channel|>final<|message|>B", False, ("C?", "B")),
        ("<|channel|>analysis<|message|>C?", False, ("C?", "")),
    ],
)
def test_thought_is_parted_from_the_reply(written, in_thought, parts):
    assert split_thought(written, in_thought) == parts


@given(st.text(), st.text("AB :\n"))
def test_no_thought_reaches_the_reply(thought, reply):
    assert split_thought(f"<think>{thought}</think>{reply}")[1] == reply

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import sparknotes_qa
from harness import run_evaluation
from harness.models.generation import Writer, Written
from harness.models.tokenizing import ChatTemplate
from harness.questions import Question
from qa_corpus import InputError
from tests.casts import write_questions
from tests.tiny_models import load_scorer

CHOICE = Question("1", "Mara trims the lamp.", "What does Mara trim?", ("The sail", "The lamp", "The hedge"))
OPEN = replace(CHOICE, options=())
THINKING = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n<think>\n{% endif %}"
)


def writing(model, text, template=None, **settings):
    """A scorer whose model writes `text`, whatever it is asked."""
    scorer = load_scorer("generate", model, device="cpu", **settings)
    loaded = scorer.language_model.model
    if template:
        loaded.tokenizer.chat_template = template
        scorer.language_model.chat = ChatTemplate(loaded.tokenizer)
    tokens = iter(loaded.tokenizer.encode(text, add_special_tokens=False))

    def dictate(_, __, outputs):
        outputs.logits[:, -1, next(tokens)] = 100

    loaded.network.register_forward_hook(dictate)
    return scorer


def streamed(scorer, question=CHOICE):
    [scored] = scorer.stream([[question]], lambda asked: (asked, True))
    return scored[question.key]


def predictions(results):
    return list(map(json.loads, Path(results["run_folder"], "predictions.jsonl").read_text().splitlines()))


def test_a_reply_is_read_after_its_thought_and_stored(tiny):
    text = "ANSWER: C\nNo.</think>She trims the lamp.\nANSWER: B</s>"
    scorer = writing(tiny("llama"), text, THINKING)
    scored, tokenizer = streamed(scorer), scorer.language_model.model.tokenizer
    assert (scored.scores, scored.truncated) == ([0, 1, 0], True)
    assert (scored.reply.reasoning, scored.reply.text) == ("ANSWER: C\nNo.", "She trims the lamp.\nANSWER: B")
    assert (scored.reply.finish_reason, scored.reply.completion_tokens) == ("stop", len(tokenizer.encode(text)))
    assert 0 < scored.reply.reasoning_tokens < scored.reply.completion_tokens < scored.reply.prompt_tokens


@pytest.mark.parametrize(
    ("text", "reason"), [("ANSWER: C</s>", "stop"), ("</think>ANSWER: C\n" + "no " * 50, "length")]
)
def test_an_unfinished_thought_or_reply_is_no_answer(tiny, text, reason):
    scored = streamed(writing(tiny("llama"), text, THINKING, max_new_tokens=30))
    assert (scored.scores, scored.reply.finish_reason) == ([0, 0, 0], reason)


@pytest.mark.parametrize("kind", ["gpt2", "t5"])
def test_a_model_with_no_chat_template_stops_after_its_first_line(tiny, kind):
    scored = streamed(writing(tiny(kind), "\n B\n\nQuestion: Who?\nAnswer: C</s>"))
    assert (scored.scores, scored.reply.text, scored.reply.finish_reason) == ([0, 1, 0], "B", "stop")


def test_score_gives_the_chosen_option_or_says_why_there_is_none(tiny):
    assert writing(tiny("llama"), "ANSWER: C</s>").score([CHOICE]) == [[0, 0, 1]]
    with pytest.raises(InputError, match="chooses no option"):
        writing(tiny("llama"), "Who knows?</s>").score([CHOICE])
    with pytest.raises(InputError, match="Raise --max-new-tokens"):
        writing(tiny("llama"), "Let me see, now", max_new_tokens=2).score([CHOICE])


@pytest.mark.parametrize(
    ("text", "settings", "answer"),
    [
        (" the lamp\nand more", {}, "the lamp"),
        ("<think>\nhm\n</think>\nthe lamp</s>", {}, "the lamp"),
        ("<think>" + " the sail" * 40, {}, ""),
        (" the" * 40, {}, " ".join(["the"] * 32)),
        (" the" * 40, {"max_new_tokens": 5}, ""),
    ],
)
def test_an_answer_in_words_is_a_first_line_and_never_thought(tiny, text, settings, answer):
    scored = streamed(writing(tiny("llama"), text, THINKING, **settings), OPEN)
    assert (scored.text, scored.scores) == (answer, [pytest.approx(1)])


@pytest.mark.parametrize(("kind", "reply", "room"), [("gpt2", 128, 896), ("llama", 256, 768), ("t5", 128, 1000)])
def test_the_default_limit_leaves_room_for_the_context(tiny, kind, reply, room):
    scorer = writing(tiny(kind), "</s></s>")
    used = streamed(scorer, replace(CHOICE, context="Mara")).reply.prompt_tokens
    fits = [scorer.fits(replace(CHOICE, context="Mara" + " the" * (room - used + extra))) for extra in (0, 1)]
    assert (scorer.reply_tokens, fits) == (reply, [True, False])


def test_settings_that_cannot_work_are_refused(tiny, sample_build):
    with pytest.raises(InputError, match="--max-new-tokens must be below"):
        writing(tiny("gpt2"), "", max_new_tokens=1024)
    with pytest.raises(InputError, match="Leave out --overflow windows"):
        run_evaluation(tiny("gpt2"), data=sample_build, scorer="generate", overflow="windows")


def test_a_model_that_gives_nan_is_refused(tiny):
    scorer = writing(tiny("gpt2"), "B")
    torch.nn.init.constant_(scorer.language_model.model.network.lm_head.weight, torch.nan)
    with pytest.raises(InputError, match="NaN"):
        streamed(scorer)


def test_a_run_counts_replies_that_were_cut_off_as_wrong(tiny, sample_build):
    results = run_evaluation(
        tiny("llama"), data=sample_build, scorer="generate", limit=3, max_new_tokens=2, max_length=300
    )
    rows = predictions(results)
    assert [row["prediction"] for row in rows] == [-1] * 3
    assert all("reply" in row for row in rows) and results["truncated"] == 3


def test_the_written_choice_decides_entailment_and_ranking(tiny, sample_build, monkeypatch):
    monkeypatch.setattr(
        Writer,
        "write",
        lambda _, prompts, *__: [dict.fromkeys(range(len(prompts)), Written("ANSWER: A", 9, 3, 0, True))],
    )
    entailment = run_evaluation(tiny("llama"), data=sample_build, config="rte", scorer="generate", limit=4)
    assert (entailment["threshold"], entailment["metrics"]["recall"], entailment["replies"]["unanswered"]) == (0, 1, 0)
    sparknotes_qa.build(write_questions(["test"]), out="who", configs="gutenberg_who", books="books")
    ranking = run_evaluation(tiny("llama"), data="who", scorer="generate")
    assert (ranking["task"], ranking["replies"]["n"], ranking["replies"]["unanswered"]) == ("ranking", ranking["n"], 0)

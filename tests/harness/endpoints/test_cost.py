import json
import re
import threading
from pathlib import Path

import pytest
from datasets import Dataset

from harness import outputs, run_evaluation
from harness.endpoints import cost
from harness.endpoints.chat import ChatClient
from harness.endpoints.prompt_cache import cache_mark, lacks_cache
from harness.endpoints.responses import text_of
from harness.endpoints.tokens import prompt_tokens
from harness.publishing.labels import how_scored, public_settings
from harness.runs.folder import read_run
from qa_corpus import InputError
from tests.support import predictions, snapshot

REFUSED = {"text": "", "model": "m", "refused": True}
CUT_OFF = {"text": "Perhaps A", "model": "m", "finish_reason": "length"}


def _books(books=2, questions=6):
    return Dataset.from_list(
        [
            {
                "id": f"{book}-{number}",
                "work_id": f"book-{book}",
                "title": f"Book {book}",
                "context": f"Tale {book}. " + "The miller walks to the river. " * (60 - book),
                "question": f"Who comes on day {number}?",
                "options": [f"Right {number}" if place == number % 4 else f"Wrong {place}" for place in range(4)],
                "label": number % 4,
            }
            for book in range(books)
            for number in range(questions)
        ]
    )


def _knowing(prompt):
    letters = re.findall(r"(?m)^([A-D])\. Right", prompt)
    lines = [f"ANSWER {number}: {letter}" for number, letter in enumerate(letters, 1)]
    text = "\n".join(lines) if "Question 1:" in prompt else f"ANSWER: {letters[0]}"
    return {"text": text, "model": "m", "prompt_tokens": 500, "completion_tokens": 10, "cached_tokens": 400}


@pytest.fixture
def sent():
    return []


@pytest.fixture
def run(server, sent, monkeypatch):
    def evaluate(answer=_knowing, data=None, model="m", **settings):
        def ask(_, turns, **extras):
            sent.append(content := turns[-1]["content"])
            return outputs.Reply(**answer(text_of(content)))

        sent.clear()
        monkeypatch.setattr(ChatClient, "ask", ask)
        return run_evaluation(model, data=data or _books(), endpoint=f"{server.url}/v1", out="run", **settings)

    return evaluate


@pytest.mark.parametrize(
    "settings",
    [{}, {"controls": True}, {"max_length": 200}, {"questions_per_request": 4, "controls": True, "system": "Be calm."}],
)
def test_a_dry_run_counts_what_the_run_sends(run, sent, settings):
    dry = run(dry_run=True, **settings)
    assert not sent and not Path("run").exists()
    run(**settings)
    turns = [[*dry["prompt"][:-1], {"role": "user", "content": content}] for content in sent]
    assert dry["requests"] == len(sent) and dry["prompt"] in turns
    assert dry["prompt_tokens"] == pytest.approx(sum(prompt_tokens(each, "") for each in turns), rel=0.01)


def test_a_dry_run_prints_a_prompt_and_a_price(cli, server, sample_build):
    command = ["evaluate", "m", f"--endpoint={server.url}/v1", f"--data={sample_build}", "--dry-run"]
    found = json.loads(cli(*command, "--json", "--input-price=2", "--cached-input-price=0.5").out)
    assert found["price"] == pytest.approx(found["prompt_tokens"] * 2e-6)
    assert found["price"] - found["price_with_cache"] == pytest.approx(found["cacheable_tokens"] * 1.5e-6, abs=1e-6)
    printed = cli(*command, "--input-price=2").out
    assert found["prompt"][0]["content"] in printed and f"{found['price']:.4f} without a cache" in printed
    assert json.loads(cli(*command, "--json", "--shots=2").out)["prompt_tokens"] > 2 * found["prompt_tokens"]
    assert not server.asked and not Path("runs").exists()


@pytest.mark.parametrize(
    "flag", ["--dry-run", "--questions-per-request=2", "--max-tokens-total=9", "--input-price=0", "--allow-truncation"]
)
def test_an_endpoints_flags_are_refused_without_one(cli, sample_build, flag):
    outcome = cli("evaluate", "baseline:random", f"--data={sample_build}", flag)
    assert outcome.status == 1 and flag.partition("=")[0] in outcome.err and "--endpoint" in outcome.err


def test_a_large_run_is_refused_before_it_discards_anything(run, sent, monkeypatch):
    run()
    before = snapshot("run")
    monkeypatch.setattr(cost, "LARGE_RUN_TOKENS", 1000)
    with pytest.raises(InputError, match=r"send 12 requests.*--questions-per-request.*--max-tokens-total"):
        run(overwrite=True)
    assert (sent, snapshot("run")) == ([], before)


def test_the_token_limit_is_never_passed_and_counts_earlier_tries(run, sent):
    for limit, requests in [(100, 0), (2100, 4), (2100, 0), (3100, 2)]:
        with pytest.raises(InputError, match="--max-tokens-total"):
            run(max_tokens_total=limit, resume=True)
        assert len(sent) == requests
    results = run(input_price=2, cached_input_price=1, output_price=10, resume=True)
    assert len(sent) == 6 and results["cost"] == pytest.approx(12 * (100 * 2 + 400 + 10 * 10) / 1e6)


def test_the_token_limit_holds_where_a_server_counts_nothing(run, sent):
    with pytest.raises(InputError, match="--max-tokens-total"):
        run(lambda _: {"text": "A", "model": "m"}, max_tokens_total=2100)
    assert 3 <= len(sent) <= 4


def test_questions_share_a_request_but_never_with_their_controls(run, sent):
    results = run(questions_per_request=4, controls=["reordered"])
    assert len(sent) == 8 and results["replies"]["prompt_tokens"] == 8 * 500
    assert results["metrics"]["accuracy"] == results["controls"]["reordered"]["accuracy"] == 1
    assert all(len(days := re.findall(r"day \d", prompt)) == len(set(days)) for prompt in sent)
    stored = read_run("run").results
    assert "questions per request 4" in how_scored("endpoint", stored.source, public_settings(stored))
    assert "up to 4 questions" in " ".join(results["notes"])


def test_shared_requests_resume_as_they_would_have_gone(run, sent):
    run(questions_per_request=4)
    whole = sorted(sent)
    with pytest.raises(InputError):
        run(questions_per_request=4, max_tokens_total=900, overwrite=True)
    before = list(sent)
    assert run(questions_per_request=4, resume=True)["metrics"]["accuracy"] == 1
    assert len(before) == 1 and sorted(before + sent) == whole


@pytest.mark.parametrize("settings", [{"closed_book": True}, {"max_length": 300}, {"prompt": "own.jinja"}])
def test_sharing_is_refused_where_it_cannot_work(run, sent, settings):
    Path("own.jinja").write_text("{{ context }} {{ question }} {{ choices }}")
    with pytest.raises(InputError, match="--questions-per-request"):
        run(questions_per_request=4, **settings)
    assert not sent


def test_a_shared_text_can_be_truncated_and_a_servers_cut_is_counted(run, sent):
    results = run(questions_per_request=3, max_length=300, overflow="truncate")
    assert (results["truncated"], results["metrics"]["accuracy"]) == (12, 1) and max(map(len, sent)) <= 900
    cut = run(lambda prompt: _knowing(prompt) | {"server_truncated": "Tale 0" in prompt}, overwrite=True)
    assert cut["truncated"] == 6


@pytest.mark.parametrize(("reply", "remedy"), [(CUT_OFF, "--max-new-tokens"), (REFUSED, "filter")])
def test_failed_first_replies_stop_the_run_and_are_not_kept(run, sent, reply, remedy):
    with pytest.raises(InputError, match=remedy):
        run(lambda _: reply)
    assert len(sent) <= 8
    assert run()["metrics"]["accuracy"] == 1


def test_after_a_stop_for_refusals_the_same_command_goes_on(run):
    with pytest.raises(InputError):
        run(lambda _: REFUSED)
    assert [each["prediction"] for each in predictions(run(lambda _: REFUSED))] == [-1] * 12


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_filtered_first_book_counts_as_wrong(run, concurrency):
    results = run(lambda prompt: REFUSED if "Tale 0" in prompt else _knowing(prompt), concurrency=concurrency)
    assert results["metrics"]["accuracy"] == 0.5


def test_later_cut_off_replies_count_as_wrong(run, sent):
    assert run(lambda prompt: CUT_OFF if len(sent) > 1 else _knowing(prompt))["metrics"]["accuracy"] == 1 / 12


def test_a_book_is_all_sent_before_the_next_opens(run, sent):
    run(lambda prompt: threading.Event().wait(0.01) or _knowing(prompt), data=_books(3), concurrency=2)
    books = [prompt[:6] for prompt in sent]
    assert books.index("Tale 1") >= 5 and books.index("Tale 2") >= 11


def test_a_shared_text_is_marked_only_for_models_that_need_it(run, sent):
    run(model="anthropic/claude")
    text, question = sent[0]
    assert text["cache_control"] == {"type": "ephemeral"} and "Question" not in text["text"]
    assert sent[1][0] == text and "cache_control" not in question
    for settings in [{"model": "m"}, {"model": "anthropic/claude", "questions_per_request": 6}]:
        run(**settings, overwrite=True)
        assert all(isinstance(content, str) for content in sent)


def test_providers_are_told_apart():
    assert cache_mark("google/gemini-2.5-pro", "https://openrouter.ai/api/v1")
    assert not cache_mark("google/gemma-3-4b-it", "https://openrouter.ai/api/v1")
    assert not cache_mark("google/gemini-2.5-pro", "https://aiplatform.googleapis.com/v1")
    assert lacks_cache("https://api.anthropic.com/v1") and not lacks_cache("https://openrouter.ai/api/v1")

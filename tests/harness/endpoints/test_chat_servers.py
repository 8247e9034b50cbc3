"""Caches, schemas, quotas and silent cuts, against model-written imitations of what servers do."""

import json

import pytest
from datasets import Dataset
from openai.types.chat.chat_completion_content_part_text_param import ChatCompletionContentPartTextParam
from openai.types.chat.completion_create_params import CompletionCreateParamsBase

from harness import run_evaluation
from harness.endpoints.chat import ChatClient
from harness.endpoints.prompt_cache import cache_mark
from harness.endpoints.responses import prompt_text
from harness.endpoints.tokens import text_tokens
from harness.settings import EndpointSettings
from qa_corpus.support import connection
from qa_corpus.support.connection import ServerError
from qa_corpus.support.errors import InputError
from tests.loopback import Reply, says
from tests.support import predictions

SENTENCE = "Yes, the miller walks, and sings. "


def books(count=1, questions=4, sentences=200):
    rows = [
        {
            "id": f"{book}-{number}",
            "work_id": f"book-{book}",
            "context": f"Tale {book}. " + SENTENCE * (sentences - 10 * book),
            "question": f"Who comes on day {number}?",
            "options": ["Piet", "Marta", "Jan"],
            "label": 1,
        }
        for book in range(count)
        for number in range(questions)
    ]
    return Dataset.from_list(rows)


def tokens(messages):
    return text_tokens(prompt_text(messages)) + 9


def completion(body, text="ANSWER: B", read=None, **details):
    usage = {"prompt_tokens": tokens(body["messages"]) if read is None else read, "prompt_tokens_details": details}
    return {"model": "m", "choices": [{"message": {"content": text}}], "usage": usage}


@pytest.fixture
def sent():
    return []


@pytest.fixture
def play(server, sent, monkeypatch):
    """Makes a function of the request's body the server."""

    def start(answer):
        monkeypatch.setattr(connection.Connection, "post", lambda _, url, body: sent.append(body) or answer(body))
        return f"{server.url}/v1"

    return start


@pytest.fixture
def run(play):
    def evaluate(answer, model="m", data=None, **settings):
        return run_evaluation(model, data=data or books(), endpoint=play(answer), concurrency=1, **settings)

    return evaluate


@pytest.fixture
def client(play):
    return lambda answer: ChatClient("m", EndpointSettings(endpoint=play(answer), allow_truncation=True))


def caching_at_breakpoints():
    held = set()

    def answer(body):
        first = body["messages"][-1]["content"][0]
        if "prompt_cache_breakpoint" not in first:
            return completion(body)
        name = "cached_tokens" if first["text"] in held else "cache_write_tokens"
        held.add(first["text"])
        return completion(body, **{name: text_tokens(first["text"])})

    return answer


def test_openais_newer_models_cache_the_book_at_the_price_that_a_dry_run_gave(run, sent, caplog):
    prices = {"model": "gpt-5.6", "input_price": 100, "cached_input_price": 10}
    dry, results = (run(caching_at_breakpoints(), dry_run=dry_run, **prices) for dry_run in (True, False))
    counts = results["replies"]
    book = counts["cache_write_tokens"]
    assert counts["cached_tokens"] == 3 * book > 0 and "cached tokens" not in caplog.text
    assert results["cost"] == pytest.approx(((counts["prompt_tokens"] - 4 * book) * 100 + book * (125 + 30)) / 1e6)
    assert dry["price_with_cache"] == pytest.approx(results["cost"], rel=0.02)
    assert sent[0].keys() <= CompletionCreateParamsBase.__annotations__.keys()
    assert sent[0]["messages"][0]["content"][0].keys() == ChatCompletionContentPartTextParam.__annotations__.keys()


def test_a_text_that_is_read_once_is_not_written_to_the_cache(run, sent):
    run(completion, "gpt-6", books(questions=1))
    assert sent[0]["prompt_cache_options"] == {"mode": "explicit"} and "breakpoint" not in json.dumps(sent)


def test_only_models_that_may_take_a_breakpoint_get_one():
    names = ["gpt-5.6-sol", "openai/gpt-5.10", "gpt-6", "my-alias", "gpt-5.5", "gpt-5-mini", "gpt-4o", "gpt-35-turbo"]
    assert [bool(cache_mark(name, "https://api.openai.com/v1")) for name in names] == [True] * 4 + [False] * 4
    assert not cache_mark("gpt-oss:20b", "http://localhost/v1")


def refusing(word, message, status=400, text="ANSWER: B"):
    def answer(body):
        if word in json.dumps(body):
            raise ServerError({"message": message}, status)
        return completion(body, text)

    return answer


@pytest.mark.parametrize("message", ["prompt_cache_breakpoint is not supported on this model", "Bad request"])
def test_a_refused_mark_is_dropped_once(run, sent, message):
    assert run(refusing("prompt_cache", message), "gpt-5.6")["metrics"]["accuracy"] == 1 and len(sent) == 5


def test_a_cache_that_is_not_hit_is_reported_early_and_once(run, caplog):
    warned = []
    run(lambda body: warned.append("0 cached tokens" in caplog.text) or completion(body), data=books(questions=6))
    assert warned == [False] * 3 + [True] * 3 and caplog.text.count("0 cached tokens") == 1


@pytest.mark.parametrize("prices", [{}, {"input_price": 2, "cached_input_price": 1}])
def test_a_short_text_that_is_not_cached_is_reported_only_against_a_price(run, caplog, prices):
    run(completion, data=books(sentences=20), **prices)
    assert ("cached tokens" in caplog.text) == bool(prices)


def test_several_questions_are_asked_with_one_schema_for_each_text(run, sent):
    def obeying(body):
        fields = body["response_format"]["json_schema"]["schema"]["properties"]
        return completion(body, json.dumps({name: field["enum"][1] for name, field in fields.items()}))

    assert run(obeying, data=books(questions=5), questions_per_request=3)["metrics"]["accuracy"] == 1
    assert len(sent) == 2 and sent[0]["response_format"] == sent[1]["response_format"]


@pytest.mark.parametrize(
    ("message", "status"),
    [("This response_format type is unavailable", 400), ("Extra inputs", 422), ("Failed to parse grammar", 500)],
)
def test_a_refused_schema_is_dropped_once(run, sent, message, status):
    answer = refusing("response_format", message, status, "1. B\n2. B")
    assert run(answer, questions_per_request=2)["metrics"]["accuracy"] == 1
    assert ["response_format" in body for body in sent] == [True, False, False]


def test_the_user_can_leave_the_schema_out(run, sent):
    run(completion, questions_per_request=2, request={"response_format": None})
    assert "response_format" not in json.dumps(sent)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ({"message": "We've limited access to this content for safety reasons.", "code": "invalid_prompt"}, "refused"),
        ({"message": "Could not finish the message because max_tokens or model output limit was reached."}, "cut off"),
    ],
)
def test_an_error_about_one_question_does_not_stop_the_run(run, error, cause):
    def answer(body):
        if "day 2" in prompt_text(body["messages"]):
            raise ServerError({"error": error}, 400)
        return completion(body)

    assert [row.get("cause") for row in predictions(run(answer))] == [None, None, cause, None]


@pytest.mark.parametrize(("details", "failures", "least"), [([{"retryDelay": "47.3s"}], 1, 47.3), ([], 5, 59)])
def test_a_quota_by_the_minute_is_waited_out(server, monkeypatch, details, failures, least):
    quota = Reply(json.dumps([{"error": {"code": 429, "message": "Quota", "details": details}}]).encode(), 429)
    server.pages["/v1/chat/completions"] = [*[quota] * failures, says("B")]
    asking, waits = ChatClient("m", EndpointSettings(endpoint=f"{server.url}/v1")), []
    monkeypatch.setattr(asking.connection.stopping, "wait", waits.append)
    assert asking.ask([{"role": "user", "content": "Who?"}]).text == "B" and least < waits[-1] <= least + 1


def user(sentences, question="Who?"):
    return {"role": "user", "content": SENTENCE * sentences + question}


def ollama(window):
    """It drops early turns until the prompt fits, and cuts a lone turn to half of its window."""

    def answer(body):
        counts = (tokens(body["messages"][start:]) for start in range(len(body["messages"])))
        return completion(body, read=next((count for count in counts if count <= window), window // 2 + 2))

    return answer


@pytest.mark.parametrize(("window", "is_cut"), [(3000, True), (3500, False)])
def test_a_dropped_shot_is_seen(client, window, is_cut):
    shot = [user(50), {"role": "assistant", "content": "ANSWER: A"}]
    asking = client(ollama(window))
    turns = [{"role": "system", "content": "Be brief."}, *shot * 4, user(150)]
    assert 3000 < tokens(turns) < 3500 and asking.ask(turns).server_truncated == is_cut


def test_a_cut_does_not_pass_for_caching_after_a_prompt_that_just_fitted(client):
    asking = client(ollama(tokens([user(400)]) + 1))
    cut = [asking.ask([user(400, question)]).server_truncated for question in ["Who?", "Who is it, then?"]]
    assert cut == [False, True]


def test_a_window_of_any_size_is_found_with_one_more_request(client, sent):
    asking = client(lambda body: completion(body, read=min(33_000, tokens(body["messages"]))))
    cut = [asking.ask([user(size)]).server_truncated for size in [5000, 4900, 4000, 3900, 3000]]
    assert cut == [True] * 4 + [False] and len(sent) == 6


def test_a_small_cut_is_found_when_another_prompt_gets_the_same_count(run):
    with pytest.raises(InputError, match=r"dropped part.*add --overwrite"):
        run(lambda body: completion(body, read=min(1700, tokens(body["messages"]))), data=books(2))


@pytest.mark.parametrize(("share", "extra_requests"), [(0.7, 1), (0.85, 0), (1.3, 0)])
def test_another_tokenizer_raises_no_alarm(run, sent, share, extra_requests):
    results = run(lambda body: completion(body, read=int(share * tokens(body["messages"]))), data=books(3))
    assert (results["truncated"], len(sent)) == (0, 12 + extra_requests)


def test_without_counts_the_run_says_that_cuts_were_not_checked(run, caplog):
    results = run(lambda body: completion(body) | {"usage": None})
    assert caplog.text.count("Make sure that its context") == 1
    assert any("could not check" in note for note in results["notes"])

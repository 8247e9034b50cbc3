"""Each provider's documented behaviour, played by a server on this machine."""

import json
import logging
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.endpoints.chat import DEFAULT_MAX_NEW_TOKENS, ChatClient, RequestFields
from harness.endpoints.responses import read_reply
from harness.settings import EndpointSettings
from qa_corpus.support import connection
from qa_corpus.support.connection import ServerError
from qa_corpus.support.errors import InputError
from tests.loopback import Reply, says

PATH = "/v1/chat/completions"
KEY = "sk-invented/4711"
BOOK = "The miller went home. " * 1000


def sends(body, status=200):
    return Reply(json.dumps(body).encode(), status)


def fails(status, message, **fields):
    return sends({"error": {"message": message, **fields}}, status)


def chooses(**choice):
    return sends({"model": "m", "choices": [choice]})


def counts(**usage):
    return sends({"choices": [{"message": {"content": "B"}}], "usage": usage})


def user(content="Who?"):
    return [{"role": "user", "content": content}]


def bodies(server):
    return [json.loads(body) for _, body in server.posted]


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setenv("SERVERS_KEY", KEY)

    def make(*replies, address="/v1", **settings):
        server.pages[PATH] = list(replies)
        settings = {"endpoint": server.url + address, "api_key_env": "SERVERS_KEY"} | settings
        return ChatClient("m", EndpointSettings(**settings))

    return make


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({}, {"temperature": 0, "max_tokens": DEFAULT_MAX_NEW_TOKENS}),
        ({"max_new_tokens": 9, "request": {"temperature": None, "top_k": 1}}, {"max_tokens": 9, "top_k": 1}),
        ({"request": {"max_completion_tokens": 9}}, {"temperature": 0, "max_completion_tokens": 9}),
        ({"max_new_tokens": 9, "request": {"max_tokens": None}}, {"temperature": 0, "max_completion_tokens": 9}),
        ({"request": {"max_tokens": None, "n": 1}}, {"temperature": 0, "n": 1}),
    ],
)
def test_a_request_has_at_most_one_limit(client, server, settings, fields):
    messages = user([{"type": "text", "text": "Who?", "cache_control": {"type": "ephemeral"}}])
    client(says("B"), **settings).ask(messages)
    assert bodies(server) == [{"model": "m", "messages": messages, **fields}]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"messages": user()}, "--system .* --prompt"),
        ({"stream": True}, '"stream"'),
        ({"n": 3}, '"n"'),
        ({"max_tokens": 5, "max_completion_tokens": 5}, "same limit"),
    ],
)
def test_fields_that_would_be_dropped_are_refused(client, fields, message):
    with pytest.raises(InputError, match=message):
        client(request=fields)


def test_a_local_server_gets_no_key_and_its_address_may_be_whole(client, server, monkeypatch):
    client(says("B")).ask(user())
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    client(says("B"), address=f"{PATH}/", api_key_env=None).ask(user())
    assert [headers.get("Authorization") for headers, _ in server.posted] == [f"Bearer {KEY}", None]


def test_openrouter_is_told_not_to_compress_unless_the_user_asks():
    def plugins(*own):
        settings = EndpointSettings(endpoint="https://openrouter.ai/api/v1", request={"plugins": list(own)})
        return RequestFields("m", settings).for_prompt(user())["plugins"]

    assert plugins({"id": "web"}) == [{"id": "web"}, {"id": "context-compression", "enabled": False}]
    assert plugins({"id": "context-compression"}) == [{"id": "context-compression"}]


OTHER_NAME = fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
NO_TEMPERATURE = fails(400, "Unsupported value: 'temperature' does not support 0 with this model.")


def test_refused_fields_are_changed_once_and_the_user_is_told(client, server, caplog):
    asking = client(OTHER_NAME, NO_TEMPERATURE, says("B"), max_new_tokens=9)
    assert [asking.ask(user()).text for _ in range(2)] == ["B", "B"]
    assert bodies(server)[2:] == [{"model": "m", "messages": user(), "max_completion_tokens": 9}] * 2
    assert [record.levelname for record in caplog.records].count("WARNING") == 2


def test_threads_that_are_refused_together_all_go_on(client, caplog):
    asking = client(*[Reply(OTHER_NAME.body, 400, delay=1)] * 3, says("B"))
    with ThreadPoolExecutor(3) as pool:
        assert [reply.text for reply in pool.map(asking.ask, [user()] * 3)] == ["B"] * 3
    assert caplog.text.count("refuses max_tokens") == 1


def test_a_temperature_that_the_user_chose_is_never_dropped(client):
    with pytest.raises(InputError, match="Change --request"):
        client(NO_TEMPERATURE, says("B"), request={"temperature": 0.5}).ask(user())


@pytest.mark.parametrize(
    "message",
    [
        "maximum context length is 4096 tokens. You requested 16484 (100 in the messages, 16384 in the completion)",
        "'max_tokens' or 'max_completion_tokens' is too large: 16384. This model's maximum context length is 4096",
        "max_tokens is too large: 16384. This model supports at most 4096 completion tokens",
        "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    ],
)
def test_a_limit_with_no_room_is_left_out_but_shorter_prompts_keep_it(client, server, caplog, message):
    asking = client(fails(400, message), says("B"))
    for prompt in ["Who is it?", "Who was it, then?", "Who?"]:
        assert asking.ask(user(prompt)).text == "B"
    assert ["max_tokens" in body for body in bodies(server)] == [True, False, False, True]
    assert caplog.text.count("no room") == 1


FILTERS = {
    "azure": fails(400, "The prompt was filtered.", code="content_filter"),
    "openai": fails(400, "Your prompt was flagged as violating our usage policy.", code="invalid_prompt"),
    "openrouter": fails(403, "Forbidden", code=403, metadata={"reasons": ["hate"], "flagged_input": "..."}),
    "openrouter in a 200": fails(200, "Blocked", code=403, metadata={"error_type": "content_policy_violation"}),
    "gemini": chooses(index=0),
    "gemini's reason": chooses(message={"role": "assistant"}, finish_reason="RECITATION"),
    "finish reason": chooses(message={"content": "It is B"}, finish_reason="content_filter"),
    "refusal": chooses(message={"content": None, "refusal": "I cannot."}, finish_reason="stop"),
    "refusal part": chooses(message={"content": [{"type": "refusal", "refusal": "I cannot."}]}),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_gives_a_refused_reply_without_another_try(client, server, name):
    assert client(FILTERS[name]).ask(user()).refused and len(server.posted) == 1


@pytest.mark.parametrize(
    "failure",
    [
        fails(200, "Provider returned error", code=502),
        fails(200, "Overloaded"),
        chooses(message={"content": "A"}, error={"code": 429, "message": "Slow down"}),
        chooses(message={"content": "A"}, finish_reason="error"),
        fails(503, "The moderation service is down"),
        sends([{"error": {"code": 429, "message": "You exceeded your current quota"}}], 429),
        Reply(b"{", headers={"Content-Length": 99}),
        Reply(b"[" * 100_000),
    ],
)
def test_a_passing_error_is_tried_again_and_is_never_the_answer(client, failure):
    assert client(failure, says("B")).ask(user()).text == "B"


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        (fails(403, "This key is disabled"), "key that may use"),
        (sends([{"error": {"code": 400, "message": "API key not valid."}}], 400), "--api-key-env"),
        (fails(402, "This needs more credits, or fewer max_tokens"), "credit. Add"),
        (fails(200, "Payment required", code=402), "credit. Add"),
        (fails(429, "You exceeded your current quota", code="insufficient_quota"), "credit. Add"),
        (Reply(b"<h1>Too large</h1>", 413), "Shorten it"),
        (fails(429, "Request too large for m on tokens per min"), "Shorten it"),
        (fails(400, "Too many tokens", code="context_length_exceeded"), "longer than the model's context"),
        (fails(500, "the request exceeds the available context size"), "longer than the model's context"),
        (sends({"detail": [{"msg": "Bad field", "input": "His spirits flagged."}]}, 422), "Change --request"),
        (Reply(status=307, headers={"Location": PATH}), "base address"),
    ],
)
def test_a_lasting_error_stops_at_once_with_its_own_remedy(client, server, failure, remedy):
    with pytest.raises(InputError, match=remedy):
        client(failure, says("B")).ask(user())
    assert len(server.posted) == 1


def test_retry_after_holds_back_later_requests_too(client, monkeypatch):
    asking, waits = client(Reply(status=429, headers={"Retry-After": 90}), says("B")), []
    monkeypatch.setattr(asking.connection.stopping, "wait", waits.append)
    for _ in range(2):
        asking.ask(user())
    assert [seconds > 60 for seconds in waits] == [False, True, True]


@pytest.mark.parametrize(
    "message",
    [
        {"content": "It is B", "reasoning_content": "Not A."},
        {"content": "It is B", "reasoning": "Not A.", "refusal": None},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Not A."}]}, {"text": "It is B"}]},
        {"content": [{"type": "reasoning", "text": "Not A."}, {"type": "text", "text": "It is "}, "B"]},
    ],
)
def test_thought_is_kept_apart_from_the_text(client, message):
    reply = client(chooses(message=message, finish_reason="stop")).ask(user())
    assert reply.as_stored() == {"text": "It is B", "reasoning": "Not A.", "finish_reason": "stop", "model": "m"}


def test_a_limit_spent_on_thought_is_no_refusal(client):
    assert client(chooses(finish_reason="length")).ask(user()).as_stored() == {
        "text": "",
        "finish_reason": "length",
        "model": "m",
    }


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens_details": {"cached_tokens": 4800}, "completion_tokens_details": {"reasoning_tokens": 30}},
        {"prompt_cache_hit_tokens": 4800, "completion_tokens": 10, "total_tokens": 5040},
        {"prompt_tokens": 200, "cache_read_input_tokens": 4800, "reasoning_tokens": 30},
    ],
)
def test_token_counts_mean_the_same_from_every_provider(client, usage):
    reply = client(counts(**{"prompt_tokens": 5000, "completion_tokens": 40} | usage)).ask(user(BOOK))
    assert [getattr(reply, f"{kind}_tokens") for kind in ["prompt", "cached", "completion", "reasoning"]] == [
        5000,
        4800,
        40,
        30,
    ]


def test_an_echoed_key_reaches_no_reply_error_or_log(client, caplog):
    caplog.set_level(logging.DEBUG, "harness")
    parts = [{"type": "text", "text": half} for half in [KEY[:5], KEY[5:]]]
    echo = sends({"model": KEY, "choices": [{"message": {"content": parts, "reasoning": KEY}, "finish_reason": KEY}]})
    escaped = Reply(fails(401, "." * 290 + KEY).body.replace(b"/", rb"\/"), 401)
    asking = client(fails(500, KEY), echo, escaped)
    assert set(asking.ask(user()).as_stored().values()) == {"[key]"}
    with pytest.raises(InputError) as stop:
        asking.ask(user())
    assert KEY[:8] not in caplog.text + "".join(traceback.format_exception(stop.value))


def test_a_placeholder_key_leaves_answers_whole(client, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    assert client(says("none of them")).ask(user()).text == "none of them"


@pytest.mark.parametrize("read", [100, 1024, 3500, 4096])
def test_dropped_text_stops_the_run_or_is_marked(client, read):
    with pytest.raises(InputError, match=r"OLLAMA_CONTEXT_LENGTH.*--max-length.*--allow-truncation"):
        client(counts(prompt_tokens=read)).ask(user([{"type": "text", "text": BOOK}]))
    allowing = client(counts(prompt_tokens=read), allow_truncation=True)
    assert all(allowing.ask(user(BOOK + question)).server_truncated for question in ["Who?", "Why?"])


@pytest.mark.parametrize("reads", [[None], [0], [4000], [5120, 5129], [5000, 3]])
def test_absent_lean_round_and_uncached_counts_raise_no_alarm(client, reads):
    asking = client(*(counts(prompt_tokens=read) for read in reads))
    assert not any(asking.ask(user(BOOK + question)).server_truncated for question in ["Who?", "Why?"])


NAMES = st.sampled_from(["choices", "message", "content", "error", "code", "usage", "type", "text", "prompt_tokens"])
JSON = st.recursive(
    st.none() | st.floats() | st.integers() | NAMES, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner)
)


@given(JSON, JSON)
def test_any_body_gives_a_reply_or_a_server_error(choice, content):
    for body in [choice, {"choices": [choice]}, {"choices": [{"message": {"content": content}}], "usage": choice}]:
        with suppress(ServerError):
            assert isinstance(read_reply(body).text, str)

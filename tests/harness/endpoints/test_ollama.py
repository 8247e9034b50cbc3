"""Against a real Ollama, which these tests start and stop."""

import os
import shutil
import signal
import socket
import subprocess
import time

import pytest

from harness.endpoints.chat import ChatClient
from harness.settings import EndpointSettings
from qa_corpus.support.errors import InputError
from tests.support import predictions, read_json

pytestmark = [
    pytest.mark.hub,
    pytest.mark.skipif(not shutil.which("ollama"), reason="ollama is not on PATH; conda-forge has it"),
]

TEMPLATE = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
CONTEXTS = {"roomy": 2048, "cramped": 256}
SHARING = ["--questions-per-request=3", "--max-new-tokens=120"]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    from huggingface_hub import snapshot_download

    home = tmp_path_factory.mktemp("ollama")
    files = ["*config.json", "tokenizer.json", "special_tokens_map.json", "model.safetensors"]
    # Ollama follows no link out of a model's folder.
    shutil.copytree(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files), home / "weights")
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}

    def command(*arguments):
        return subprocess.run(["ollama", *arguments], env=env, cwd=home, capture_output=True, text=True, timeout=120)

    with (home / "log").open("w") as log:
        serving = subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log, start_new_session=True)
    try:
        deadline = time.monotonic() + 30
        while "Listening on" not in (logged := (home / "log").read_text()):
            assert serving.poll() is None and time.monotonic() < deadline, logged
            time.sleep(0.1)
        for source, (name, context) in zip(["./weights", "roomy"], CONTEXTS.items(), strict=True):
            parameters = f"PARAMETER num_ctx {context}\nPARAMETER num_thread 1"
            (home / "Modelfile").write_text(f'FROM {source}\nTEMPLATE """{TEMPLATE}"""\n{parameters}\n')
            created = command("create", name)
            assert created.returncode == 0, created.stderr
        yield f"http://{host}/v1"
    finally:
        os.killpg(serving.pid, signal.SIGKILL)
        serving.wait()
        shutil.rmtree(home)


@pytest.fixture
def run(cli, ollama, sample_build):
    common = [f"--endpoint={ollama}", f"--data={sample_build}", "--out=run", "--limit=2", "--max-new-tokens=8"]
    return lambda model, *flags: cli("evaluate", model, *common, *flags)


def test_a_run_finishes(run):
    outcome = run("roomy")
    assert outcome.status == 0, outcome.err
    assert len(predictions({"run_folder": "run"})) == 2
    results = read_json("run/results.json")
    assert results["truncated"] == 0 and results["replies"]["prompt_tokens"] > 2 * CONTEXTS["cramped"]


def test_the_limit_reaches_the_model(ollama):
    client = ChatClient("roomy", EndpointSettings(endpoint=ollama, max_new_tokens=3))
    reply = client.ask([{"role": "user", "content": [{"type": "text", "text": "Tell a long story."}]}])
    assert (reply.completion_tokens, reply.finish_reason) == (3, "length")


def test_a_context_set_too_small_stops_the_run(run):
    outcome = run("cramped")
    assert outcome.status == 1 and "read 256 tokens" in outcome.err and "OLLAMA_CONTEXT_LENGTH" in outcome.err


def test_a_cut_of_a_few_tokens_is_caught(ollama):
    client = ChatClient("cramped", EndpointSettings(endpoint=ollama, max_new_tokens=1))
    # A sentence is 7 tokens in 4 words, so the count of words shows nothing.
    fitting = client.ask([{"role": "user", "content": " Yes, no, maybe so." * 35}])
    assert 256 - 7 < fitting.prompt_tokens < 256
    with pytest.raises(InputError, match="dropped part of a prompt"):
        client.ask([{"role": "user", "content": " Yes, no, maybe so." * 36}])


def test_several_questions_in_a_request_all_get_an_answer_through_the_schema(run):
    outcome = run("roomy", "--where=work=Jane Eyre", "--split=all", "--limit=6", *SHARING)
    assert outcome.status == 0, outcome.err
    replies = read_json("run/results.json")["replies"]
    assert replies["requests"] < replies["n"] == 6 and replies["unanswered"] == 0


def test_answers_in_words(run, open_build):
    outcome = run("roomy", f"--data={open_build}", "--max-new-tokens=30")
    assert outcome.status == 0, outcome.err
    assert all(each["prediction"] in each["reply"] for each in predictions({"run_folder": "run"}))
    assert "F1" in outcome.out

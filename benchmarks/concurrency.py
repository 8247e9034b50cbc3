"""How much faster `--concurrency` makes the example agent, against a local server whose replies take a second.

DATA is a build of `novels`. The agent answers the 30 questions of one book, with two requests for each.
"""

import json
import os
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import typer
from datasets import load_dataset

from harness import run_evaluation

AGENT = f"{Path(__file__).parents[1] / 'examples' / 'search_agent.py'}:SearchAgent"
_REPLY = {"choices": [{"message": {"content": "ANSWER: A"}}], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}


class _SlowServer(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(1)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(_REPLY).encode())

    def log_message(self, *arguments: object) -> None:
        pass


def main(data: str) -> None:
    book = load_dataset(data, "gutenberg", split="validation").select([0])
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), _SlowServer) as server, tempfile.TemporaryDirectory() as runs:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/v1"
        os.environ.update(OPENAI_BASE_URL=address, OPENAI_API_KEY="none", AGENT_MODEL="slow")
        one, eight = (
            run_evaluation(AGENT, data=book, concurrency=count, out=f"{runs}/{count}")["scoring_seconds"]
            for count in [1, 8]
        )
        server.shutdown()
    print(f"--concurrency 1: {one:.1f} s. --concurrency 8: {eight:.1f} s, which is {one / eight:.1f} times as fast.")


if __name__ == "__main__":
    typer.run(main)

"""Writes the fingerprints that ship with `novels` or `classics`. Run it after any change to the rows of that build."""

import tempfile
from pathlib import Path

import typer

import sparknotes_qa
from harness.publishing.fingerprints import SHIPPED, fingerprints_by_work
from qa_corpus.support.storage import write_atomically


def main(benchmark: str, data: Path | None = None) -> None:
    """DATA is a fresh `sparknotes-qa build BENCHMARK` with no other flag. Without it, one is built."""
    with tempfile.TemporaryDirectory() as scratch:
        if data is None:
            sparknotes_qa.build(benchmark, out=(data := Path(scratch) / "build"))
        write_atomically(SHIPPED[benchmark], fingerprints_by_work(data).as_bytes())
    print(f"Wrote {SHIPPED[benchmark]}")


if __name__ == "__main__":
    typer.run(main)

"""Times dense builds at two sizes from an empty cache, and checks that a second build embeds nothing."""

import json
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import typer

import sparknotes_qa
from qa_corpus.retrieval.neural import SentenceEncoder


def main(source: Path, retriever: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
    sections = json.loads(source.read_bytes())["data"]
    # The first build pays for the imports, and is not reported. Every tenth section gives a tenth of the questions.
    for part, shown in [(sections[:1], False), (sections[::10], True), (sections, True)]:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SPARKNOTES_QA_CACHE"] = scratch
            file = Path(scratch) / "source.json"
            file.write_text(json.dumps({"data": part}))
            first, second = _build(file, retriever), _build(file, retriever)
        if shown:
            print(f"{sum(len(section['qa_list']) for section in part):,} questions: first {first}; second {second}")


def _build(file: Path, retriever: str) -> str:
    started = time.perf_counter()
    with patch.object(SentenceEncoder, "encode", autospec=True, side_effect=SentenceEncoder.encode) as encode:
        sparknotes_qa.build(file, out=file.with_name("build"), configs="chunked", retriever=retriever)
    embedded = sum(len(call.args[1]) for call in encode.call_args_list)
    return f"{time.perf_counter() - started:.1f} s, {embedded:,} texts embedded"


if __name__ == "__main__":
    typer.run(main)

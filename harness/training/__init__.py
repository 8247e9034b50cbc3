"""Training: fine-tuning a hub model, or training a small network from scratch, with `transformers.Trainer`.

A new kind of job is one module with a subclass of `job.Job`, and one line in `JOBS`.
"""

from typing import Any

from qa_corpus.support.registry import load_part

JOBS = {
    "encoder": "encoders:EncoderJob",
    "span": "span_readers:SpanJob",
    "language-model": "language_models:LanguageModelJob",
    "classic": "classic_readers:ClassicJob",
    "bookqa": "bookqa:BookQAJob",
}


def job_class(name: str) -> Any:
    return load_part("training job", name, JOBS, __name__)

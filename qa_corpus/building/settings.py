"""The settings of a build. Each is a flag of `build`, a keyword of `load` and an entry in the manifest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qa_corpus.retrieval.settings import (
    ANSWER_QUERIES,
    BOOK_RETRIEVER,
    PASSAGE_WORDS,
    SUMMARY_RETRIEVER,
    RetrievalSettings,
    retriever_name,
)
from qa_corpus.splits import SPLIT_METHODS
from qa_corpus.support.errors import InputError, require_known, require_positive

CHUNKINGS = ("sentences", "fixed")
CHUNK_WORDS = 40
BUDGET = 200
PASSAGE_BUDGET = 240


@dataclass(frozen=True, kw_only=True)
class BuildSettings(RetrievalSettings):
    retriever: str = "auto"
    edition: int = 0
    split_by: str = "work"
    train_query: str | None = None
    chunking: str = "sentences"
    chunk_words: int | None = None
    chunk_overlap: int = 0
    budget: int | None = None
    within_chapters: bool = False
    unrelated_premises: bool = False
    rewriter: str | Path | None = None
    rewriter_endpoint: str | None = None
    api_key_env: str | None = None
    resume: bool = False
    overwrite: bool = False
    swap_names: bool = False
    swap_seed: int = 0
    ner_model: str | Path | None = None
    pretraining_questions: int | None = None
    keep_front_matter: bool = False
    errata: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_known("--split-by", self.split_by, SPLIT_METHODS)
        require_known("--chunking", self.chunking, CHUNKINGS)
        if self.train_query is not None:
            require_known("--train-query", self.train_query, ANSWER_QUERIES)
        require_positive(
            chunk_words=self.chunk_words, budget=self.budget, pretraining_questions=self.pretraining_questions
        )
        if not 0 <= self.edition < 2**63:
            raise InputError(f"--edition must be a whole number from 0 to {2**63 - 1}, not {self.edition}.")
        if self.swap_seed and not self.swap_names:
            raise InputError("--swap-seed has no effect alone. Add --swap-names.")
        if self.rewriter_endpoint is not None and not (self.rewriter and self.rewriter_endpoint):
            raise InputError("--rewriter-endpoint takes an address, and needs --rewriter with the model's name there.")
        if self.resume and self.overwrite:
            raise InputError("--resume keeps a server's earlier rewrites, and --overwrite replaces them. Choose one.")
        size, budget = self.chunk_sizes
        if size > budget:
            raise InputError(f"A chunk of {size} words does not fit a budget of {budget}. Raise --budget.")
        if not 0 <= self.chunk_overlap < size:
            raise InputError(f"--chunk-overlap must be from 0 to {size - 1}, one word less than a chunk.")

    @property
    def chunk_sizes(self) -> tuple[int, int]:
        """Words in a chunk of a summary, and in a context."""
        return self._sizes(CHUNK_WORDS, BUDGET)

    @property
    def passage_sizes(self) -> tuple[int, int]:
        """Words in a passage of a book, and in a context."""
        return self._sizes(PASSAGE_WORDS, PASSAGE_BUDGET)

    def _sizes(self, usual_size: int, usual_budget: int) -> tuple[int, int]:
        """A default gives way to the size that the user set."""
        size = self.chunk_words or min(usual_size, self.budget or usual_budget)
        return size, self.budget or max(usual_budget, size)

    def recorded(self) -> dict[str, Any]:
        """With defaults filled in, and nothing that tells of the machine."""
        values = dict(vars(self))
        values["chunk_words"], values["budget"] = self.chunk_sizes
        values["passage_words"], values["passage_budget"] = self.passage_sizes
        automatic, named = self.leaves_choice, retriever_name(self.retriever)
        values["retriever"] = SUMMARY_RETRIEVER if automatic else named
        values["passage_retriever"] = BOOK_RETRIEVER if automatic else named
        values["who_retriever"] = "bm25f" if automatic else named
        retrievers = ["retriever", "passage_retriever", "who_retriever"]
        for name in [*retrievers, "retriever_model", "word_vectors", "ner_model", "rewriter"]:
            if values[name] and Path(values[name]).expanduser().exists():
                values[name] = Path(values[name]).name
        # Without a rewriter, the settings still equal those in fingerprints that were published earlier.
        left_out = ["device", "rewriter_endpoint", "api_key_env", "resume", "overwrite"]
        left_out += [] if self.rewriter else ["rewriter"]
        return {name: value for name, value in values.items() if name not in left_out}

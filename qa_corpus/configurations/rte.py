"""`rte`: as `chunked`, with each option rewritten as a statement that the context entails or does not."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from qa_corpus.building.configuration import FLAG, NUMBER, REVIEW_COLUMNS, TEXT, Row
from qa_corpus.configurations.chunked import Chunked
from qa_corpus.configurations.coref import cast_of_summaries
from qa_corpus.configurations.summary import Summary
from qa_corpus.records import ENTAILED, NOT_ENTAILED, Section, Work
from qa_corpus.rewriting import ModelRewriter
from qa_corpus.splits import SPLITS
from qa_corpus.statements import rewrite
from qa_corpus.support.storage import hash_fraction

logger = logging.getLogger(__name__)


class Rte(Chunked):
    own_settings = (*Chunked.own_settings, "rewriter", "unrelated_premises")
    accepts_pairs = True
    rewrites = True
    columns = (
        {"id": TEXT, "question_id": TEXT, "option_index": NUMBER, "premise": TEXT, "hypothesis": TEXT, "label": NUMBER}
        | {"rule": TEXT, "fallback": TEXT, "question": TEXT, "option": TEXT, "unrelated": FLAG}
        | {name: Chunked.columns[name] for name in ["work_id", "title", "author", "section", "model_written"]}
        | {"context_query": TEXT}
        | REVIEW_COLUMNS
    )

    def contexts(self, section: Section, split: str) -> list[Row]:
        return Summary.contexts(self, section, split) if section.holds_pairs else super().contexts(section, split)

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        premises = self._unrelated_premises(work, split) if self.settings.unrelated_premises else []
        names = {alias for character in self.cached(cast_of_summaries, work) for alias in character.aliases}
        for section in work.sections:
            for row in super().rows(replace(work, sections=[section]), split):
                for pair in _pairs(row, section.holds_pairs, names, self.rewriter):
                    yield from [pair, _unrelated(pair, premises)] if premises else [pair]

    def _unrelated_premises(self, work: Work, split: str) -> list[str]:
        """The premises of the split's next work: no text crosses a split, and their length gives nothing away."""
        if (other := self._next_works[split, work.id]).id == work.id:
            logger.warning("The %s split has one work, so it gets no unrelated premises.", split)
            return []
        return [row["context"] for row in super().rows(other, split)]

    @cached_property
    def _next_works(self) -> dict[tuple[str, str], Work]:
        splits = {split: list(self.works_in(split)) for split in SPLITS}
        return {(split, works[at - 1].id): work for split, works in splits.items() for at, work in enumerate(works)}


def _pairs(row: Row, is_pair: bool, names: set[str], rewriter: ModelRewriter | None) -> Iterator[Row]:
    """Where the source has pairs already, the question is the hypothesis."""
    pair = row | {"question_id": row["id"], "premise": row["context"], "unrelated": False, "fallback": ""}
    if is_pair:
        yield pair | {"hypothesis": row["question"], "rule": "source", "question": "", "option": "", "option_index": 0}
        return
    made = rewrite(row["question"], row["options"], names)
    if rewriter:
        made = rewriter.statements(row["question"], row["options"], made)
    pair["fallback"] = made.doubt
    for index, (hypothesis, rule) in enumerate(made.statements):
        statement = {"hypothesis": hypothesis, "rule": rule, "option": row["options"][index], "option_index": index}
        label = ENTAILED if index == row["label"] else NOT_ENTAILED
        yield pair | statement | {"id": f"{row['id']}-{index}", "label": label}


def _unrelated(pair: Row, premises: list[str]) -> Row:
    """The options of one question get one premise, so that it tells nothing of which is right."""
    premise = premises[int(hash_fraction("unrelated", pair["question_id"]) * len(premises))]
    changes = {"premise": premise, "label": NOT_ENTAILED, "unrelated": True, "context_query": ""}
    return pair | changes | {"id": f"{pair['id']}-unrelated"}

"""`coref`: as `paragraph`, with names in place of the options' pronouns."""

from collections.abc import Iterator, Sequence

from qa_corpus.building.configuration import TEXTS, Row
from qa_corpus.characters import Cast, find_cast
from qa_corpus.configurations.paragraph import Paragraph
from qa_corpus.coreference import Resolved, resolve
from qa_corpus.records import PARAGRAPH_BREAK, Work


def cast_of_summaries(work: Work) -> Cast:
    return find_cast(PARAGRAPH_BREAK.join(section.summary for section in work.sections))


class Coref(Paragraph):
    own_settings = (*Paragraph.own_settings, "rewriter")
    columns = Paragraph.columns | dict.fromkeys(["original_options", "rewritten_by", "fallbacks"], TEXTS)
    rewrites = True

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        cast = self.cached(cast_of_summaries, work)
        for row in super().rows(work, split):
            question, published = row["question"], row["options"]
            by_rule = resolve(question, published, row["context"], cast)
            resolved = self.rewriter.options(question, by_rule, cast) if self.rewriter else by_rule
            options, fallbacks = zip(*_kept_distinct(resolved, published), strict=True)
            rewritten_by = [
                "" if option == original else "model" if ruled.doubt else "rules"
                for option, original, ruled in zip(options, published, by_rule, strict=True)
            ]
            record = {"original_options": published, "rewritten_by": rewritten_by, "fallbacks": fallbacks}
            yield row | record | {"options": options}


def _kept_distinct(resolved: list[Resolved], options: Sequence[str]) -> list[Resolved]:
    """ "He lied" and "Tom lied" must not become one option."""
    if len({each.text.casefold() for each in resolved}) == len(resolved):
        return resolved
    pairs = zip(options, resolved, strict=True)
    return [each if each.text == option else Resolved(option, "two options alike") for option, each in pairs]

"""Asking a model for the rewrites that fell back, and keeping those that pass their checks."""

from collections.abc import Sequence

from qa_corpus.characters import Cast
from qa_corpus.coreference import Resolved
from qa_corpus.rewriting.cache import Writer, cached_replies
from qa_corpus.rewriting.checks import checked_option, checked_statement
from qa_corpus.rewriting.endpoint import EndpointWriter
from qa_corpus.rewriting.local import LocalWriter
from qa_corpus.statements import EMPTY, TOO_LONG, Rewrite, Statement

_REJECTED = "the model's rewrite failed its check"

_STATEMENT_PROMPT = """\
Turn the question and its answer into one declarative sentence. Keep their words and add no facts, even if the answer \
is false. Reply with the sentence alone.

Question: What does Ada do that annoys Ben?
Answer: Sings at night
Sentence: Ada annoys Ben by singing at night.

Question: Who is Cora in love with at the fair?
Answer: Miller
Sentence: Cora is in love with the miller at the fair.

Question: {question}
Answer: {option}
Sentence:"""

_OPTION_PROMPT = """\
In the answer, replace a pronoun with the name from the question that it stands for. Change nothing else, even if the \
answer is false. Reply with the new answer alone.

Question: What does Ben praise Odo for?
Answer: His courage
New answer: Odo's courage

Question: Why does Ada dismiss Cora?
Answer: She is always late
New answer: Cora is always late

Question: {question}
Answer: {option}
New answer:"""


class ModelRewriter:
    def __init__(self, writer: Writer, *, resume: bool = False, overwrite: bool = False) -> None:
        self.writer, self._resume, self._overwrite = writer, resume, overwrite
        # By prompt, so that this build's own replies are not taken for an earlier one's.
        self._replies: dict[str, str] = {}

    def statements(self, question: str, options: Sequence[str], made: Rewrite) -> Rewrite:
        """All of a question's statements must pass, so that their form favours no option."""
        if made.doubt in ("", TOO_LONG, EMPTY):
            return made
        replies = self._ask(_STATEMENT_PROMPT, question, options)
        texts = [checked_statement(question, option, reply) for option, reply in zip(options, replies, strict=True)]
        if not all(texts) or len(set(texts)) < len(set(options)):
            return made._replace(doubt=f"{made.doubt}; {_REJECTED}")
        return Rewrite([Statement(text, "model") for text in texts], "")

    def options(self, question: str, resolved: list[Resolved], cast: Cast) -> list[Resolved]:
        replies = iter(self._ask(_OPTION_PROMPT, question, [each.text for each in resolved if each.doubt]))
        result = []
        for each in resolved:
            if not each.doubt:
                result.append(each)
            elif text := checked_option(question, each.text, next(replies), cast):
                result.append(Resolved(text))
            else:
                result.append(each._replace(doubt=f"{each.doubt}; {_REJECTED}"))
        return result

    def _ask(self, prompt: str, question: str, options: Sequence[str]) -> list[str]:
        prompts = [prompt.format(question=question, option=option) for option in options]
        new = [each for each in prompts if each not in self._replies]
        replies = cached_replies(self.writer, new, resume=self._resume, overwrite=self._overwrite)
        self._replies.update(zip(new, replies, strict=True))
        return [self._replies[each] for each in prompts]


def make_rewriter(
    model: str,
    endpoint: str | None,
    device: str,
    trust_remote_code: bool,
    key_variable: str | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> ModelRewriter:
    if endpoint:
        return ModelRewriter(EndpointWriter(model, endpoint, key_variable), resume=resume, overwrite=overwrite)
    return ModelRewriter(LocalWriter(model, device, trust_remote_code))

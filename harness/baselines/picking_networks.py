"""The classic readers that pick among the answers met in training: the attentive reader and the memory network."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from harness.baselines.layers import PADDING, BothWays, WordTable, attended, masked
from harness.baselines.trainable import ReaderConfig
from harness.baselines.words import Vocabulary

_AGES = 50
_LINEAR_START = 0.2
_EMPTY_MEMORIES = 0.1


class AttentiveReader(nn.Module):
    """Hermann et al. (2015), with the bilinear attention of Chen et al. (2016)."""

    reads = ("context", "question")

    def __init__(self, config: ReaderConfig, width: int) -> None:
        super().__init__()
        self.words = WordTable(config)
        self.passage_encoder = BothWays(self.words.embedding_dim + 1, width)
        self.question_encoder = BothWays(self.words.embedding_dim, width)
        self.bilinear = nn.Linear(2 * width, 2 * width, bias=False)
        self.output = nn.Linear(2 * width, len(config.answers))
        # An entity is a candidate only where the passage has its words. Other answers, such as "yes", always are.
        needed = Vocabulary(config.words).matrix(config.answers) * torch.tensor(config.entities)[:, None]
        self.needed: Tensor
        self.register_buffer("needed", needed, persistent=False)

    def forward(self, context: Tensor, question: Tensor) -> Tensor:
        in_context = context != PADDING
        # The question's words are marked, because a thousand questions are too few to teach the matching of names.
        asked = (context[..., None] == question[:, None]).any(-1, keepdim=True)
        passage = self.passage_encoder(torch.cat([self.words(context), asked], -1), in_context)
        scores = self.bilinear(self._query(question))[:, None] @ passage.transpose(1, 2)
        return masked(self.output(attended(scores, in_context, passage)[:, 0]), self._candidates(context))

    def _query(self, question: Tensor) -> Tensor:
        """Each direction's state when it has read the whole question."""
        in_question = question != PADDING
        onward, backward = self.question_encoder(self.words(question), in_question).chunk(2, -1)
        return torch.cat([onward[torch.arange(len(question)), in_question.sum(1) - 1], backward[:, 0]], -1)

    def _candidates(self, context: Tensor) -> Tensor:
        present = context.new_zeros(len(context), self.words.num_embeddings, dtype=torch.bool).scatter_(
            1, context, True
        )
        present[:, PADDING] = True
        return present[:, self.needed].all(-1)


class MemoryNetwork(nn.Module):
    """The end-to-end memory network (Sukhbaatar et al. 2015), with adjacent weights tied.

    Its memory has a number of `slots`, for the last sentences. Those left empty take attention too, and add nothing.
    A network that was saved with no `slots` attends to every sentence, and the oldest share one vector for time.
    """

    reads = ("sentences", "question")

    def __init__(self, config: ReaderConfig, width: int, hops: int, slots: int | None = None) -> None:
        super().__init__()
        # Table k gives the keys of hop k, and the values of the hop before.
        self.tables: Any = nn.ModuleList(WordTable(config, width, spread=0.1) for _ in range(hops + 1))
        self.ages = nn.Parameter(0.1 * torch.randn(hops + 1, _AGES, config.vector_size or width))
        self.answers: Tensor
        self.register_buffer("answers", Vocabulary(config.words).matrix(config.answers), persistent=False)
        self.slots = slots
        self.progress = 1.0
        """The share of training that is done."""

    def forward(self, sentences: Tensor, question: Tensor) -> Tensor:
        return _logits([self], sentences, question, self.progress)[..., 0]


class Restarts(nn.Module):
    """Memory networks from several random starts, which train side by side at little more than the cost of one."""

    reads = MemoryNetwork.reads

    def __init__(self, networks: list[MemoryNetwork]) -> None:
        super().__init__()
        self.networks: Any = nn.ModuleList(networks)
        self.best = nn.Buffer(torch.zeros((), dtype=torch.long))
        self.progress = 1.0

    @property
    def kept(self) -> MemoryNetwork:
        return self.networks[int(self.best)]

    def forward(self, sentences: Tensor, question: Tensor) -> Tensor:
        return self.of_each(sentences, question) if self.training else self.kept(sentences, question)

    def of_each(self, sentences: Tensor, question: Tensor) -> Tensor:
        return _logits(self.networks, sentences, question, self.progress)


def _logits(networks: Sequence[MemoryNetwork], sentences: Tensor, question: Tensor, progress: float) -> Tensor:
    """Shaped (questions, answers, networks).

    A sentence's vector is a weighted sum of the rows of a table. The weights are the same in every network and hop, so
    attention works on the weights, and the sentences' vectors are never made.
    """
    first = networks[0]
    sentences, held, ages = _remembered(sentences, first.slots, first.training)
    # The question is read as one more sentence.
    words, places = torch.cat([sentences.flatten(), question.flatten()]).unique(return_inverse=True)
    of_sentences, of_question = places.split([sentences.numel(), question.numel()])
    memory = torch.cat([_bags(sentences, of_sentences, len(words)), nn.functional.one_hot(ages, _AGES)], -1)
    memory = memory * held[..., None]

    tables = torch.stack([table.weight for network in networks for table in network.tables])
    tables = tables.unflatten(0, (len(networks), -1))
    used, leaning = tables.index_select(2, words), _leaning(tables)
    rows = torch.cat([used, used * leaning, torch.stack([network.ages for network in networks])], 2).unbind(1)

    # The paper's linear start: with no softmax at first, training escapes a poor minimum.
    is_linear = first.training and progress < _LINEAR_START
    empty = ((first.slots - held.sum(1)).clamp_min(1) if first.slots else torch.zeros_like(ages[:, 0])).log()
    query = _bags(question, of_question, len(words)) @ rows[0][:, :-_AGES]
    for keys, values in pairwise(rows):
        attention = (query @ keys.mT).transpose(0, 1) @ memory.mT
        if not is_linear:
            # The empty slots all score 0, so one column stands for them.
            slots = [masked(attention, held[:, None]), empty[:, None, None].expand(-1, len(networks), 1)]
            attention = torch.cat(slots, -1).softmax(-1)[..., :-1]
        query = query + (attention @ memory).transpose(0, 1) @ values

    real, offsets = (each[..., None] for each in _positions(first.answers))
    answers = (tables[:, -1, first.answers] * (real + offsets * leaning)).sum(2)
    return (query @ answers.mT).permute(1, 2, 0)


def _remembered(sentences: Tensor, slots: int | None, is_noisy: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The sentences from the latest back, which of them are there, and their ages."""
    held = (sentences != PADDING).any(-1)
    order = (held * torch.arange(1, held.shape[1] + 1, device=held.device)).argsort(descending=True)[:, :slots]
    held = held.gather(1, order)
    # In training, empty memories at random places keep it from learning the ages by rote.
    steps = 1 + (torch.rand(held.shape, device=held.device) < _EMPTY_MEMORIES * is_noisy)
    return sentences.take_along_dim(order[..., None], 1), held, (steps.cumsum(1) - 1).clamp_max(_AGES - 1)


def _positions(words: Tensor) -> tuple[Tensor, Tensor]:
    """1 for each word, and how far it is from its sentence's middle. Padding has 0 for both."""
    real = (words != PADDING).float()
    length = real.sum(-1, keepdim=True).clamp_min(1)
    return real, real * (real.cumsum(-1) - (length + 1) / 2) / length


def _leaning(tables: Tensor) -> Tensor:
    """The position encoding: each feature leans toward a sentence's start or its end, so that word order counts."""
    width = tables.shape[-1]
    return 4 * (torch.arange(1, width + 1, device=tables.device) - (width + 1) / 2) / width


def _bags(words: Tensor, places: Tensor, size: int) -> Tensor:
    """For each text, how often it has each of the batch's words, and then the sum of each word's positions."""
    zeros = torch.zeros(*words.shape[:-1], size, device=words.device)
    return torch.cat([zeros.scatter_add(-1, places.view_as(words), each) for each in _positions(words)], -1)

"""Four ways to get the same log-likelihoods from a causal model, from the quickest to the most general.

The first two put the requests in a prefix tree, so that what they share is read once, and differ in how they walk it:
many branches at a time, or one. The third reads each sequence whole, in batches, and the fourth reads each alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from harness.models.batching import batches_by_length, padded, padding_mask
from harness.models.loading import LoadedModel
from harness.models.reading import NO_PLACES, Reading, logits_only_at
from harness.models.tokenizing import PromptGroup, Request, Tokens, common_length, group_by_opening

# A shorter opening goes into the tree, where it shares its passes with other texts.
LONG_OPENING = 2048
_LEAST_LOGIT_BYTES = 2**23


@dataclass(frozen=True)
class PrefixTree:
    """Nodes are in depth-first order, so node i may see node j exactly when j <= i < subtree_ends[j]."""

    tokens: np.ndarray
    positions: np.ndarray
    subtree_ends: np.ndarray
    last_nodes: dict[Tokens, list[int]]


def build_tree(sequences: Iterable[Tokens], tail: int) -> PrefixTree:
    """`last_nodes` gives the nodes of each sequence's last `tail` tokens."""
    tokens: list[int] = []
    positions: list[int] = []
    ends: dict[int, int] = {}
    last_nodes = {}
    path: list[int] = []
    previous: Tokens = ()
    for sequence in sorted(set(sequences)):
        shared = common_length(previous, sequence)
        ends.update(dict.fromkeys(path[shared:], len(tokens)))
        path[shared:] = range(len(tokens), len(tokens) + len(sequence) - shared)
        tokens += sequence[shared:]
        positions += range(shared, len(sequence))
        last_nodes[sequence] = path[-tail:]
        previous = sequence
    subtree_ends = [ends.get(node, len(tokens)) for node in range(len(tokens))]
    return PrefixTree(np.array(tokens), np.array(positions), np.array(subtree_ends), last_nodes)


Visit = Callable[[Reading, np.ndarray, np.ndarray | None, np.ndarray | None], None]
"""Reads some nodes of a tree. It is given them, and their `positions` and `visible` if they need those."""
Walk = Callable[[Reading, PrefixTree, Visit], None]


def walk_packed(reading: Reading, tree: PrefixTree, visit: Visit) -> None:
    """Many branches at a time, under a mask of ours. Only the next piece's ancestors stay in the cache."""
    offset, cached = reading.length, NO_PLACES

    def read(reading: Reading, piece: np.ndarray) -> None:
        nonlocal cached
        keys = np.concatenate([cached, piece])
        in_doubt = np.concatenate([cached[tree.subtree_ends[cached] <= piece[-1]], piece])
        visible = (in_doubt <= piece[:, None]) & (piece[:, None] < tree.subtree_ends[in_doubt])
        visit(reading, piece, offset + tree.positions[piece], visible)
        unneeded = tree.subtree_ends[keys] <= piece[-1] + 1
        reading.forget(unneeded)
        cached = keys[~unneeded]

    reading.in_pieces(len(tree.tokens), read)


def walk_branches(reading: Reading, tree: PrefixTree, visit: Visit) -> None:
    """A branch at a time, with the model's own masks, each from a fork of its parent's cache."""
    forks = [(len(tree.tokens), reading)]

    def read(branch: np.ndarray, reading: Reading, piece: np.ndarray) -> None:
        visit(reading, branch[piece], None, None)

    # A branch is a run of nodes with the same descendants.
    for branch in np.split(np.arange(len(tree.tokens)), np.flatnonzero(np.diff(tree.subtree_ends)) + 1):
        forks = [(end, fork) for end, fork in forks if end > branch[0]]
        reading = forks[-1][1].fork()
        reading.in_pieces(len(branch), partial(read, branch))
        forks.append((tree.subtree_ends[branch[0]], reading))


WALKS = {"packed": walk_packed, "cached": walk_branches}


@torch.inference_mode()
def shared_log_likelihoods(
    model: LoadedModel, requests: Sequence[Request], walk: Walk, fused: bool, long_positions: bool = False
) -> list[list[float]]:
    """Each distinct token is read once, with no padding: a long opening as it stands, and the rest as a tree."""
    totals: dict[int, list[float]] = {}
    for opening, endings in _long_openings(requests):
        rest = [Request(ending, requests[index].continuations) for index, ending in endings.items()]
        pairs = _pairs(rest)
        room = len(opening) + max(len(sequence) for sequence, _ in pairs) + model.batch_tokens // 2
        reading = Reading(model, fused, room, long_positions)
        reading.read(opening)
        reading.longest_piece = _most_logit_rows(model.network)
        totals.update(zip(endings, _by_request(rest, _through_tree(reading, pairs, walk)), strict=True))
    return [totals[index] for index in range(len(requests))]


def _most_logit_rows(network: Any) -> int:
    """A small model's logits, with their whole vocabulary for each token, could outweigh the model and its cache."""
    allowed = max(_LEAST_LOGIT_BYTES, sum(each.nbytes for each in network.parameters()) // 5)
    return allowed // (network.config.get_text_config().vocab_size * torch.float32.itemsize)


def _long_openings(requests: Sequence[Request]) -> Iterator[PromptGroup]:
    others: dict[int, Tokens] = {}
    for group in group_by_opening([request.prompt for request in requests]):
        if len(group.opening) >= LONG_OPENING:
            yield group
        else:
            others |= {index: tuple(requests[index].prompt) for index in group.endings}
    if others:
        yield PromptGroup(NO_PLACES, others)


def _through_tree(reading: Reading, pairs: list[tuple[Tokens, Tokens]], walk: Walk) -> list[float]:
    tree = build_tree((sequence for sequence, _ in pairs), tail=max(len(targets) for _, targets in pairs))
    nodes = np.array([node for sequence, targets in pairs for node in tree.last_nodes[sequence][-len(targets) :]])
    targets, values = np.concatenate([targets for _, targets in pairs]), np.zeros(len(nodes))

    def visit(reading: Reading, piece: np.ndarray, positions: np.ndarray | None, visible: np.ndarray | None) -> None:
        here = (piece[0] <= nodes) & (nodes <= piece[-1])
        places, rows = np.unique(nodes[here] - piece[0], return_inverse=True)
        logits = reading.logits(tree.tokens[piece], places, positions, visible)
        values[here] = _log_probabilities(logits, rows, targets[here])

    walk(reading, tree, visit)
    return np.add.reduceat(values, np.cumsum([0, *(len(targets) for _, targets in pairs[:-1])])).tolist()


@torch.inference_mode()
def plain_log_likelihoods(model: LoadedModel, requests: Sequence[Request]) -> list[list[float]]:
    """Each sequence is read whole, which every architecture allows."""
    network, pairs = model.network, _pairs(requests)
    askers: dict[Tokens, list[int]] = defaultdict(list)
    for index, (sequence, _) in enumerate(pairs):
        askers[sequence].append(index)
    totals = [0.0] * len(pairs)

    def read(rows: list[Tokens]) -> None:
        asked = [(row, index, pairs[index][1]) for row, sequence in enumerate(rows) for index in askers[sequence]]
        places = [row * len(rows[0]) + len(rows[row]) + at for row, _, tokens in asked for at in range(-len(tokens), 0)]
        inputs = {"input_ids": padded(rows, network.device), "attention_mask": padding_mask(rows, network.device)}
        with logits_only_at(network, np.array(places)):
            logits = network(**inputs, use_cache=False).logits[0].float()
        values = _log_probabilities(logits, np.arange(len(places)), np.concatenate([tokens for _, _, tokens in asked]))
        for index, value in zip([index for _, index, tokens in asked for _ in tokens], values.tolist(), strict=True):
            totals[index] += value

    def read_waiting() -> None:
        waiting = list(askers)
        for batch in batches_by_length([len(sequence) for sequence in waiting], model.batch_tokens):
            read([waiting[index] for index in batch])
            for index in batch:
                del askers[waiting[index]]

    model.shrinking_batches(read_waiting)
    return _by_request(requests, totals)


@torch.inference_mode()
def lone_log_likelihoods(model: LoadedModel, requests: Sequence[Request], stepwise: bool) -> list[list[float]]:
    """A pass for each prompt with its answer and no padding, for a model whose reading depends on the input's length.

    `stepwise` makes it a pass for each of the answer's tokens, which ends before that token.
    """
    network = model.network

    def total(sequence: Tokens, first: int, targets: Tokens) -> float:
        rows = np.arange(len(targets))
        with logits_only_at(network, first - 1 + rows):
            logits = network(input_ids=padded([sequence], network.device), use_cache=False).logits[0].float()
        return float(_log_probabilities(logits, rows, np.array(targets)).sum())

    def score(prompt: Tokens, answer: Tokens) -> float:
        if stepwise:
            return sum(total(prompt + answer[:at], len(prompt) + at, (token,)) for at, token in enumerate(answer))
        return total(prompt + answer, len(prompt), answer)

    return [[score(tuple(request.prompt), answer) for answer in request.continuations] for request in requests]


def _pairs(requests: Sequence[Request]) -> list[tuple[Tokens, Tokens]]:
    """What is read, and the tokens that its last positions should predict."""
    prompts = [tuple(request.prompt) for request in requests]
    return [
        (prompt + tokens[:-1], tokens)
        for prompt, request in zip(prompts, requests, strict=True)
        for tokens in request.continuations
    ]


def _by_request(requests: Sequence[Request], totals: list[float]) -> list[list[float]]:
    remaining = iter(totals)
    return [[next(remaining) for _ in request.continuations] for request in requests]


def _log_probabilities(logits: torch.Tensor, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The log-probability of each target in its row. The logits are overwritten, which spares a copy of them."""
    chosen = logits[torch.tensor(rows, device=logits.device), torch.tensor(targets, device=logits.device)]
    largest = logits.amax(-1)
    totals = logits.sub_(largest[:, None]).exp_().sum(-1).log_().add_(largest)
    return chosen.cpu().numpy() - totals.cpu().numpy()[rows]

"""Infers the communicators of sends, among whose ranks NCCL shares out a GPU's channels."""

import numpy as np

from simcore.model.arrays import Indices, Ints
from simcore.model.fold import Fold
from simcore.model.operations import OpType


def with_communicators(sizes: Indices, fold: Fold, domain: Ints | None) -> Indices:
    """The matches' `sizes`, with the ranks that share its channels for each send.

    A communicator is taken to be all ranks that sends join, and each peer of a rank to have its own
    share. One that spans domains gives every send all channels, as one of two ranks does.
    """
    matching = fold.matching
    sends = np.flatnonzero(matching.type == OpType.SEND.value)
    ranks, first = fold.workload.ranks, matching.first[sends]
    pairs = matching.rank[first].astype(np.int64) * ranks + matching.rank[first + 1]
    pairs, pair_of = np.unique(pairs, return_inverse=True)
    src, dst = np.divmod(pairs, ranks)
    label = _components(src, dst, ranks)
    peers = np.maximum(np.bincount(src)[src], np.bincount(dst)[dst])
    sharing = np.maximum(np.bincount(label)[label[src]] // peers, 2)
    if domain is not None:
        domain = domain[fold.representatives]
        sharing[np.isin(label[src], label[domain != domain[label]])] = 2
    sizes = sizes.copy()
    sizes[sends] = sharing[pair_of]
    return sizes


def _components(src: Ints, dst: Ints, ranks: int) -> Ints:
    """For each rank, the lowest that a path of pairs leads to."""
    label = np.arange(ranks)
    while (label[src] != label[dst]).any():
        ends = label[src], label[dst]
        np.minimum.at(label, np.maximum(*ends), np.minimum(*ends))
        while (label[label] != label).any():
            label = label[label]
    return label

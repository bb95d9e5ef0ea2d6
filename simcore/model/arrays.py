"""Grouping and joining columns."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Ints = NDArray[np.int64]
Indices = NDArray[np.int32]
_T = TypeVar("_T")


def runs(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """Start and length of each run of rows that are equal in every column."""
    edges = np.zeros(len(columns[0]) + 1, bool)
    edges[0] = edges[-1] = True
    for column in columns:
        edges[1:-1] |= column[1:] != column[:-1]
    bounds = edges.nonzero()[0]
    return bounds[:-1], bounds[1:] - bounds[:-1]


def distinct(*columns: NDArray[Any]) -> tuple[list[tuple[int, ...]], Ints]:
    """The distinct rows of integer columns, sorted, and which of them each row is."""
    order = np.lexsort(columns[::-1])
    first, length = runs(*(column[order] for column in columns))
    which = np.empty_like(order)
    which[order] = np.repeat(np.arange(len(first)), length)
    return list(zip(*(column[order[first]].tolist() for column in columns), strict=True)), which


def members(which: Ints) -> list[Ints]:
    """For each distinct row, as `distinct` numbers them, the indices of the rows that equal it."""
    return np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which)))[:-1]


def joined(pieces: Sequence[NDArray[Any]], dtype: DTypeLike) -> tuple[NDArray[Any], Ints]:
    """The pieces end to end, and their bounds: piece i is `whole[bounds[i]:bounds[i + 1]]`."""
    bounds = np.cumsum([0, *map(len, pieces)])
    whole = np.empty(bounds[-1], dtype)
    for piece, first in zip(pieces, bounds.tolist(), strict=False):
        whole[first : first + len(piece)] = piece
    return whole, bounds


def pieces_of(whole: NDArray[Any], bounds: Ints) -> list[NDArray[Any]]:
    """The reverse of `joined`."""
    return np.split(whole, bounds[1:])[:-1]


def unique_objects(items: Sequence[_T]) -> tuple[list[_T], Ints]:
    """Each object once, by identity and in order, and which of them each item is."""
    unique = {id(item): item for item in items}
    index = {key: i for i, key in enumerate(unique)}
    return list(unique.values()), np.array([index[id(item)] for item in items], np.int64)

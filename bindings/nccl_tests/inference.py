"""Settles which collective a run timed, and on how many GPUs, from what its rows give away."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from simcore.bindings.nccl_tests.measurements import bus_factor
from simcore.bindings.nccl_tests.names import COLLECTIVES
from simcore.bindings.nccl_tests.runs import BenchmarkRun, Row

_ANY_COUNT = range(1, 2**24)
_REDUCING = {"all_reduce", "reduce_scatter", "reduce"}
_ROOTED = {"broadcast", "reduce", "gather", "scatter"}
_UNCHECKED_IN_PLACE = {"all_to_all", "sendrecv"}
_COUNTS_WHOLE_SIZE = {"all_reduce", "broadcast", "reduce", "sendrecv"}
_ELEMENT_BYTES = {"char": 1, "half": 2, "int": 4, "float": 4, "double": 8}
_SLACK = 0.02  # between a time and its bandwidth, beyond their rounding


def by_columns(rows: Sequence[Row]) -> list[str]:
    """The collectives that print such redop, root, count and #wrong columns."""
    possible = set(COLLECTIVES)
    if rows:
        row = rows[-1]
        if row.redop == "none":
            possible -= _REDUCING
        elif row.redop:
            possible &= _REDUCING | {"sendrecv"}  # sendrecv prints an operator that it does not use
        if row.root is not None:
            possible = possible & _ROOTED if row.root >= 0 else possible - _ROOTED
        if row.checks == (True, None):
            possible &= _UNCHECKED_IN_PLACE
        elif row.checks == (True, True):
            possible -= _UNCHECKED_IN_PLACE
        if _shares(row) > 1:
            possible -= _COUNTS_WHOLE_SIZE
    return [name for name in COLLECTIVES if name in possible]


def by_ratio(run: BenchmarkRun, rows: Sequence[Row], names: Sequence[str]) -> dict[str, range]:
    """Those of `names` that fit busbw / algbw, each with the numbers of GPUs at which it does."""
    low, high = ratio_bounds(rows) or (0, 2)
    shares = _shares(rows[-1]) if rows else 1
    fits = {}
    for name in names:
        counts = _ANY_COUNT[run.least_gpus - 1 :]
        if name in COLLECTIVES:
            if shares > 1:
                counts = range(shares, shares + 1)
            factor = partial(bus_factor, name)  # never falls as the count grows
            first = bisect_left(counts, low, key=factor)
            counts = counts[first : bisect_right(counts, high, key=factor)]
        if counts:
            fits[name] = counts
    for stated in run.stated_gpus:
        if agreeing := [name for name, counts in fits.items() if stated in counts]:
            return dict.fromkeys(agreeing, range(stated, stated + 1))
    return fits


def ratio_bounds(rows: Sequence[Row]) -> tuple[float, float] | None:
    """Bus over algorithm bandwidth, from the row where rounding blurs it least."""
    row = max(rows, key=lambda row: row.algbw or 0, default=None)
    if row is None or not row.algbw or row.busbw is None:
        return None
    (least_bus, most_bus), (least, most) = _bounds(row.busbw), _bounds(row.algbw)
    if row.time_us and _leaves_out_own_share(row):
        least, most = _rate_bounds(row)
    return least_bus / most, most_bus / least


def time_fits_bandwidth(row: Row) -> bool:
    """Whether algbw is size over time, as it is unless cells were mixed up or misread."""
    if not row.time_us:
        return not row.size
    if row.algbw is None or _leaves_out_own_share(row):
        return True
    (least, most), (slowest, fastest) = _bounds(row.algbw), _rate_bounds(row)
    return least <= fastest * (1 + _SLACK) and slowest * (1 - _SLACK) <= most


def _leaves_out_own_share(row: Row) -> bool:
    """hypercube, and early all_gather and reduce_scatter, print busbw in place of algbw."""
    if not row.algbw or row.algbw != row.busbw or _shares(row) < 2:
        return False
    most = _bounds(row.algbw)[1]
    return most < _rate_bounds(row)[0] <= 2 * most


def _shares(row: Row) -> int:
    """The ranks, where `count` is the elements of one rank's share of the size; else 1."""
    if not row.count or not row.dtype:
        return 1
    bits = re.match(r"\D*(8|16|32|64)", row.dtype)
    width = int(bits[1]) // 8 if bits else _ELEMENT_BYTES.get(row.dtype)
    if not width or row.size % (row.count * width):
        return 1
    return row.size // (row.count * width)


def _rate_bounds(row: Row) -> tuple[float, float]:
    shortest, longest = _bounds(row.time_us)
    return row.size / longest / 1e3, row.size / shortest / 1e3


def _bounds(rounded: Decimal) -> tuple[float, float]:
    value = float(rounded)
    error = 0.5 * 10.0 ** int(rounded.as_tuple().exponent) + value * 1e-9
    return value - error, value + error

"""The change from one mean to another, in percent, with its confidence interval."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Pairing:
    """The seeds of each side that are compared."""

    a: list[int]
    b: list[int]

    @classmethod
    def of(cls, a: list[int], b: list[int]) -> Self:
        """Pairing cancels the jitter that two runs share, which is worth dropping other seeds.

        Where few seeds pair, all count as independent samples, which widens the interval. The
        choice never looks at the timings: that would spoil the coverage.
        """
        shared, fewest = sorted({*a} & {*b}), min(len(a), len(b))
        enough = len(shared) >= max(min(fewest, 2), fewest / 2)
        return cls(shared, shared) if enough else cls(a, b)

    @property
    def paired(self) -> bool:
        return self.a == self.b


def change(
    a: Sequence[float | None],
    b: Sequence[float | None],
    *,
    paired: bool,
    jittered: Sequence[bool] = (False, False),
) -> dict[str, Any]:
    """`a`, `b`, `delta_pct` and `ci95_pct` of a figure that each seed has a value of, or None."""
    known_a, known_b = ([value for value in side if value is not None] for side in (a, b))
    mean_a, mean_b = (_mean(side) if side else None for side in (known_a, known_b))
    delta, interval = None, None
    # A seed lacks a figure because it was slow, so the others are no random sample.
    sampled = len(known_a) == len(a) > 1 and len(known_b) == len(b) > 1
    sampled = sampled and not any(map(_is_stuck, compress((known_a, known_b), jittered)))
    if mean_a == mean_b == 0:
        delta, interval = 0.0, [0.0, 0.0] if sampled else None
    elif mean_a and mean_b is not None:
        delta = 100 * (mean_b - mean_a) / mean_a
        if sampled and (margins := _fieller(known_a, known_b, paired)):
            interval = [max(delta + 100 * margin, -100.0) for margin in margins]
    return {"a": mean_a, "b": mean_b, "delta_pct": delta, "ci95_pct": interval}


def _is_stuck(values: list[float]) -> bool:
    """Whether most seeds give one value. Jitter may move it in rare seeds, by an unknown amount."""
    return max(Counter(values).values()) > len(values) / 2


def _fieller(a: list[float], b: list[float], paired: bool) -> tuple[float, float] | None:
    """How far the true ratio of the means may lie below and above the one observed.

    These are the ratios r at which a t test accepts that b − r × a has the mean 0, so the noise
    of the baseline counts too. None if the baseline may be 0, since then no ratio is ruled out.
    """
    from scipy.special import stdtrit

    ratio, var_a = _mean(b) / _mean(a), _covariance(a, a)
    if not (var_a or _covariance(b, b)):
        return 0.0, 0.0
    if paired:
        rest = [y - ratio * x for x, y in zip(a, b, strict=True)]
        var_rest, shared, freedom = _covariance(rest, rest), _covariance(rest, a), len(a) - 1.0
    else:
        of_a, of_b = ratio**2 * var_a, _covariance(b, b)
        var_rest, shared = of_a + of_b, -ratio * var_a
        welch = of_a**2 / (len(a) - 1) + of_b**2 / (len(b) - 1)
        freedom = var_rest**2 / welch if welch else len(a) - 1
    t2 = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) ** 2
    if (room := _mean(a) ** 2 - t2 * var_a) <= 0:
        return None
    centre = -t2 * shared / room
    half = math.sqrt(centre**2 + t2 * var_rest / room)
    return centre - half, centre + half


def _mean(values: list[float]) -> float:
    """Exact where all values are equal."""
    return values[0] + math.fsum(value - values[0] for value in values) / len(values)


def _covariance(x: list[float], y: list[float]) -> float:
    """The covariance of the two sample means."""
    mean_x, mean_y, n = _mean(x), _mean(y), len(x)
    return math.fsum((u - mean_x) * (v - mean_y) for u, v in zip(x, y, strict=True)) / (n * n - n)

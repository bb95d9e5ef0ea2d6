"""Prints how far `rate` is from `line` on seeded random traffic: python benchmarks/agreement.py"""

import itertools
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import traffic

PODS = [(None, 200), (144, 10)]  # GPUs (None: 8 to 16), and the seeds for them
FLOOR_PS = 50_000


def row(
    patterns: tuple[str, ...], slow: bool, settings: list[tuple[str, int]], bound: float
) -> str:
    pairs = [
        traffic.both_engines_ps(*traffic.case(pattern, seed, header, slow, gpus), mode)
        for gpus, seeds in PODS
        for pattern, seed, (mode, header) in itertools.product(patterns, range(seeds), settings)
    ]
    rate, line = (np.concatenate(times) for times in zip(*pairs, strict=True))
    error_ps = abs(rate - line)
    relative = np.where(error_ps > FLOOR_PS, error_ps / line, 0)
    worst = f"{100 * relative.max():.1f} %" if relative.any() else "none"
    return f"{len(line):,} | {(relative > bound).sum()} | {worst}"


def main() -> None:
    print("| traffic | ports | mode | operations | outside the bound | worst, where over 50 ns |")
    print("|---|---|---|---|---|---|")
    for (label, patterns), slow, (mode, settings, bound) in itertools.product(
        [("one step", traffic.PATTERNS), ("chained", ("chained",))],
        [False, True],
        [
            ("push, pull (1 %)", [("push", 0), ("push", 16), ("pull", 0)], 0.01),
            ("pull with headers (5 %)", [("pull", 16)], 0.05),
        ],
    ):
        ports = "100 Gb/s up" if slow else "800 Gb/s up"
        print(
            f"| {label} | {ports} | {mode} | {row(patterns, slow, settings, bound)} |", flush=True
        )


if __name__ == "__main__":
    main()

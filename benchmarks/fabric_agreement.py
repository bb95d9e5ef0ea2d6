"""Prints how far `rate` is from `line` on a fabric: fabric_agreement.py [FIRST_SEED [SEEDS]]"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import fabrics


def main(first: int = 100, count: int = 20) -> None:
    print("| traffic | operations | median | P95 | worst | worst whole run |")
    print("|---|---|---|---|---|---|")
    for family in fabrics.FAMILIES:
        seeds = range(first, first + count)
        ops, runs = zip(*(fabrics.errors(*fabrics.case(family, n)) for n in seeds), strict=True)
        errors = 100 * np.abs(np.concatenate(ops))
        figures = *np.percentile(errors, [50, 95, 100]), 100 * np.abs(runs).max()
        cells = " | ".join(f"{figure:.1f}" for figure in figures)
        print(f"| {family} | {len(errors):,} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Fits the GPUs' kernel curves to measured kernels, and prints their errors.

python benchmarks/kernel_fit.py FOLDER [--write]

FOLDER holds the tables that `docs/accuracy.md` describes. `--write` replaces the bundled curves.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from simcore.compile.kernel_formulas import Rates, active_experts, terms_of
from simcore.model.gpu import FOLDER, gpu_file
from simcore.model.kernel_curves import CURVES, curves_of
from simcore.model.kernels import BYTES, FORMATS, Attention, Experts, Gemm, Kernel

Floats = NDArray[np.float64]
Values = dict[str, float]

# Parameters, by how their names begin, and the tables that they are fitted to.
GROUPS = {
    ("gemm", "cast"): ("gemm",),
    ("decode", "latent"): ("attention-decode", "mla-decode"),
    ("prefill",): ("attention-prefill", "mla-prefill"),
    ("experts",): ("moe",),
}
OUTLIER = 0.1  # a larger error, as a logarithm, counts by its size and not by its square
PULL = 0.3  # towards each parameter's usual value, for a move across its whole range
FOLDS = 3
UNFITTED = "moe, not fitted"


class Row(NamedTuple):
    table: str
    gpu: str
    shape: tuple[int, ...]  # what a model fixes, whatever the batch
    kernel: Kernel
    time_us: float
    spread: bool  # whether other GPUs hold other experts


def read_rows(folder: Path) -> Iterator[Row]:
    for table in (table for tables in GROUPS.values() for table in tables):
        with (folder / f"{table}.csv").open(newline="") as file:
            for cells in csv.DictReader(file):
                row = {key: int(cell) if cell.isdecimal() else cell for key, cell in cells.items()}
                gpu = cells["system"].partition("-")[0]
                if found := _kernel(table, gpu, row):
                    yield Row(table, gpu, *found, float(cells["time_us"]), row.get("ep", 1) != 1)


def _kernel(table: str, gpu: str, row: dict[str, Any]) -> tuple[tuple[int, ...], Kernel] | None:
    if table == "gemm":
        shape = row["n"], row["k"]
        return shape, Gemm(row["m"], row["n"], row["k"], row["dtype"], quantise=True)
    if table == "moe":
        return _experts(gpu, row)
    cache, heads = row["kv_dtype"], row["heads"]
    if gpu == "a100" and cache != "bf16":
        return None  # it has no 8-bit floats, and these rows repeat the 16-bit ones
    decodes = "cached_tokens" in row
    sizes = (1, row["cached_tokens"] + 1) if decodes else (row["tokens"], row["tokens"])
    latent = table == "mla-decode"
    widths = (heads, 1, 576, 512, 0) if latent else (heads, heads, 192, 128, 0)  # DeepSeek V3's
    if "head_dim" in row:
        widths = heads, row["kv_heads"], row["head_dim"], row["head_dim"], row["window"]
    precision = "bf16" if decodes else cache
    return widths, Attention(row["batch"], *sizes, *widths, latent, precision, cache)


def _experts(gpu: str, row: dict[str, Any]) -> tuple[tuple[int, ...], Kernel] | None:
    """A skewed row is of use only where there are no others, and one GPU has all its tokens."""
    even = row["routing"] == "balanced"
    if not even and (gpu != "a100" or row["ep"] > 1):
        return None
    formats: dict[str, Any] = {"w4a16_mxfp4": "bf16", "w4a8_mxfp4_mxfp8": "mxfp8"}
    return (row["hidden"], row["expert_width"]), Experts(
        tokens=row["tokens"] * row["top_k"] / row["ep"],
        experts=row["experts"] // row["ep"],
        hidden=row["hidden"],
        width=row["expert_width"] // row["tp"],
        precision=formats.get(row["dtype"], row["dtype"]),
        weights="mxfp4" if row["dtype"] in formats else None,
        even=even,
        gathered=row["tokens"],
    )


def mark_unfitted(rows: list[Row]) -> Iterator[Row]:
    """Of several kernels for the same experts, an engine takes the fastest.

    The 4-bit one that is usually fastest routes for itself. So it is of no use where it beats HBM's
    bandwidth, or where experts are spread over GPUs.
    """

    def possible(row: Row) -> bool:
        if not isinstance(kernel := row.kernel, Experts):
            return True
        if kernel.precision == "nvfp4" and row.spread:
            return False
        weights = 3 * active_experts(kernel) * kernel.hidden * kernel.width
        size = weights * BYTES[kernel.weights or kernel.precision]
        return bool(size / row.time_us < gpu_file(row.gpu)["hbm_bw_gbps"] * 1e3 or not kernel.even)

    by_time = sorted(filter(possible, rows), key=lambda row: -row.time_us)
    fastest = {(row.gpu, row.kernel): row for row in by_time}
    for row in rows:
        kept = row.table != "moe" or fastest.get((row.gpu, row.kernel)) is row
        yield row if kept else row._replace(table=UNFITTED)


def errors_of(rows: Sequence[Row]) -> Callable[[Values], Floats]:
    """The logarithm of each row's time over the measured one, for any parameters."""
    batches = defaultdict(list)
    curves = {gpu: curves_of(gpu, None) for gpu in {row.gpu for row in rows}}
    for index, row in enumerate(rows):
        curve, family, counts = terms_of(row.kernel)
        part, (speedup, _) = gpu_file(row.gpu), FORMATS[getattr(row.kernel, "precision", "bf16")]
        peak = part["peak_tflops"] * 1e6  # in bursts, so without `sustained`
        rates = peak * curves[row.gpu].get(speedup or "", 1), peak, part["hbm_bw_gbps"] * 1e3
        batches[curve, family].append((index, *rates, *counts))
    columns = {key: np.array(batch, float).T.copy() for key, batch in batches.items()}
    measured_us = np.array([row.time_us for row in rows])

    def errors(values: Values) -> Floats:
        times_us = np.empty(len(rows))
        for (curve, family), table in columns.items():
            rates = Rates(*table[1:4])
            times_us[table[0].astype(int)] = curve(values, rates, family, *table[4:])[0]
        return np.log(times_us / measured_us)

    return errors


def fit(rows: Sequence[Row], prefixes: tuple[str, ...], others: Values) -> Values:
    names = [name for name in CURVES if name.startswith(prefixes)]
    usual, low, high = np.array([CURVES[name][1:] for name in names], float).T
    errors, start = errors_of(rows), (usual - low) / (high - low)

    def values(x: Floats) -> Values:
        return others | dict(zip(names, (low + x * (high - low)).tolist(), strict=True))

    found = least_squares(
        lambda x: np.append(errors(values(x)), PULL * (x - start)),
        start.clip(0.01, 0.99),
        bounds=(0, 1),
        loss="soft_l1",
        f_scale=OUTLIER,
        ftol=1e-4,
    )
    return {name: float(f"{round(value, 3):.3g}") for name, value in values(found.x).items()}


def _held_out(rows: list[Row], keys: list[Any], prefixes: tuple[str, ...], start: Values) -> Floats:
    """Each row's error when all with its key are left out; NaN if that leaves none."""
    errors = np.full(len(rows), np.nan)
    for key in dict.fromkeys(keys):
        out = np.array([each == key for each in keys])
        if kept := [row for row, gone in zip(rows, out, strict=True) if not gone]:
            errors[out] = errors_of(rows)(fit(kept, prefixes, start))[out]
    return errors


def _median_p90(errors: Floats) -> str:
    percents = 100 * abs(np.expm1(errors[~np.isnan(errors)]))
    return "{:.1f} / {:.0f}".format(*np.percentile(percents, [50, 90])) if len(percents) else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the bundled curves")
    parser.add_argument("--quick", action="store_true", help="do not cross-validate")
    arguments = parser.parse_args()
    generations = defaultdict(list)
    for row in mark_unfitted(list(read_rows(arguments.folder))):
        generations[gpu_file(row.gpu)["curves"]].append(row)
    found = defaultdict(list)
    for generation, measured in generations.items():
        values = {name: float(each.usual) for name, each in CURVES.items()}
        for prefixes, tables in GROUPS.items():
            rows = [row for row in measured if row.table in tables]
            values = fit(rows, prefixes, values)
            errors = [errors_of(rows)(values)]
            if not arguments.quick:
                shapes = sorted({row.shape for row in rows})
                folds = [shapes.index(row.shape) % FOLDS for row in rows]
                for keys in (folds, [row.gpu for row in rows]):
                    errors.append(_held_out(rows, keys, prefixes, values))
            for row, of_row in zip(rows, np.transpose(errors), strict=True):
                found[row.table].append(of_row)
        if unfitted := [row for row in measured if row.table == UNFITTED]:
            found[UNFITTED] += list(errors_of(unfitted)(values)[:, None])
        bound = [name for name, value in values.items() if _at_bound(name, value)]
        print(f"{generation}, at a bound: {', '.join(bound) or 'none'}")
        if arguments.write:
            lines = (f"{name}: {value:g}\n" for name, value in values.items())
            text = "# Written by benchmarks/kernel_fit.py; see docs/accuracy.md.\n" + "".join(lines)
            (FOLDER / "curves" / f"{generation}.yaml").write_text(text)
    found["moe, both"] = [errors[:1] for errors in found["moe"]] + found[UNFITTED]
    print("| table | rows | fitted | shapes left out | GPU left out |")
    for table, of_rows in found.items():
        figures = " | ".join(map(_median_p90, np.transpose(of_rows)))
        print(f"| `{table}` | {len(of_rows):,} | {figures} |")


def _at_bound(name: str, value: float) -> bool:
    _, usual, low, high = CURVES[name]
    return value != usual and min(value - low, high - value) < (high - low) / 1000


if __name__ == "__main__":
    main()

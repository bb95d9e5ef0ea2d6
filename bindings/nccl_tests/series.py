"""Turns a run into series, with the reasons to distrust them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from simcore.bindings.nccl_tests import inference
from simcore.bindings.nccl_tests.measurements import Series
from simcore.bindings.nccl_tests.names import mentions
from simcore.bindings.nccl_tests.runs import BenchmarkRun, Row
from simcore.errors import CodedWarning, InputError, option


@dataclass(frozen=True)
class _Verdict:
    fits: dict[str, range]  # the collectives that it may be, with their numbers of GPUs
    basis: str  # what ruled out the others


def series_of(
    run: BenchmarkRun, source: str, file_name: str, asked: str | None
) -> Iterator[Series]:
    """One for each data type, operator and root that the run went through."""
    parts: dict[tuple[str | None, str | None, int | None], list[Row]] = defaultdict(list)
    for row in run.rows:
        parts[row.dtype, row.redop, row.root].append(row)
    if len(parts) < 2:
        yield _series(run, run.rows, source, file_name, asked)
        return
    for (dtype, redop, root), rows in parts.items():
        words = (dtype, redop != "none" and redop, root not in (None, -1) and f"root {root}")
        part = " ".join(word for word in words if word)
        yield _series(run, rows, f"{source}, {part}", file_name, asked)


def _series(
    run: BenchmarkRun, rows: list[Row], source: str, file_name: str, asked: str | None
) -> Series:
    flaws, warnings = _flaws(run, rows), list(run.warnings.values())
    verdict = _identify(run, rows, file_name)
    fits = verdict.fits
    names = [run.name] if run.name else list(fits)
    if not fits:
        flaws.append(f"{_ratio(rows)} does not fit {run.name or 'any collective'} on its GPUs")
        names = names or ([asked] if asked else [])
    elif run.name:
        if asked and asked != run.name:
            warnings.append(
                CodedWarning(
                    "LOG_NAMES_ITSELF",
                    f"it names itself {run.name}, so {option('collective')} does not apply to it",
                    collective=run.name,
                )
            )
    elif asked:
        if asked not in fits:
            raise InputError(
                f"{source}: {option('collective', asked)} contradicts {verdict.basis}, "
                f"by which it is {' or '.join(fits)}.",
                f"Correct {option('collective')}, or leave it out.",
            )
        names = [asked]
    elif len(names) == 1:
        warnings.append(
            CodedWarning(
                "LOG_COLLECTIVE_INFERRED",
                f"it does not name its collective; {names[0]} follows from {verdict.basis}",
                collective=names[0],
            )
        )

    gpus = next(iter(run.stated_gpus), None)
    if fits:
        counts = {count for name in names for count in fits[name][:2]}
        gpus = counts.pop() if len(counts) == 1 else None
        if gpus and gpus not in run.stated_gpus:
            warnings.append(
                CodedWarning(
                    "LOG_RANKS_INFERRED",
                    f"it does not list all its ranks; {gpus} follow from its rows",
                    gpus=gpus,
                )
            )
    return Series(
        source=source,
        collective=names[0] if len(names) == 1 else None,
        gpus=gpus,
        sizes=tuple(row.size for row in rows),
        times_us=tuple(float(row.time_us) for row in rows),
        system=run.system,
        origin=run.origin,
        hosts=run.hosts,
        device=run.device,
        dtype=rows[0].dtype if rows else None,
        gpus_per_thread=run.gpus_per_thread,
        network=run.network,
        algorithm=run.algorithm,
        candidates=tuple(names) if len(names) > 1 else (),
        flaws=tuple(flaws),
        warnings=tuple(warnings),
    )


def _identify(run: BenchmarkRun, rows: list[Row], file_name: str) -> _Verdict:
    fits = inference.by_ratio(run, rows, [run.name] if run.name else inference.by_columns(rows))
    basis = f"its columns and {_ratio(rows)}"
    hints = {"the lines before it": run.mentions, "the file's name": mentions(file_name)}
    for hint, names in hints.items():
        narrowed = {name: counts for name, counts in fits.items() if name in names}
        if 0 < len(narrowed) < len(fits):
            fits, basis = narrowed, hint
    if len(fits) > 1:  # rare, and printed just like all_gather
        fits.pop("hypercube", None)
    return _Verdict(fits, basis)


def _ratio(rows: list[Row]) -> str:
    bounds = inference.ratio_bounds(rows)
    return f"its busbw / algbw of {sum(bounds) / 2:.3g}" if bounds else "its sizes"


def _flaws(run: BenchmarkRun, rows: list[Row]) -> list[str]:
    flaws = dict(run.flaws)
    if not rows:
        flaws["rows"] = f"no complete row follows {run.place}"
    if failed := [row for row in rows if False in row.checks]:
        flaws["bounds"] = (
            f"its checks failed: {len(failed)} of {len(rows)} rows have wrong values, "
            f"the first at {failed[0].place}"
        )
    if odd := next((row for row in rows if not inference.time_fits_bandwidth(row)), None):
        against = "is no time" if not odd.time_us else f"is not the {odd.algbw} GB/s of its algbw"
        flaws.setdefault("time", f"{odd.place}: {odd.size} bytes in {odd.time_us:f} µs {against}")
    return list(flaws.values())

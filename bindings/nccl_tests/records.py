"""Groups records, one for each size, into runs: the rows of a CSV file or of a JSON list."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from simcore.bindings.nccl_tests.names import label
from simcore.bindings.nccl_tests.runs import BenchmarkRun, Row, check_limits, figure, passed, whole

Record = Mapping[str, str]

_SPELLINGS = {
    "size": "sizebytes sizeb bytes messagesize msgsize",
    "time": "timeus timeusec latencyus outofplacetime outofplacetimeus",
    "timems": "latencyms",
    "times": "timesec timeseconds",
    "algbw": "algbwgbs algbwgbps",
    "busbw": "busbwgbs busbwgbps",
    "count": "countelements",
    "collective": "name test",
    "gpus": "ngpus numgpus",
    "nodes": "hosts nnodes numnodes",
    "ranks": "nranks",
    "type": "dtype datatype",
    "algo": "algorithm",
    "wrong": "nwrong",
}
_COLUMNS = {other: name for name, others in _SPELLINGS.items() for other in others.split()}
TIME_EXPONENTS = {"time": 0, "timems": 3, "times": 6, "timens": -3}


@lru_cache(maxsize=1024)
def column(title: str) -> str:
    """One name for `Time (µs)`, `time_us` and `time`."""
    bare = re.sub(r"[^a-z0-9]", "", re.sub("[µμ\ufffd]", "u", title.lower()))
    return _COLUMNS.get(bare, bare)


def has_sizes_and_times(columns: Iterable[str]) -> bool:
    names = set(columns)
    return "size" in names and not names.isdisjoint(TIME_EXPONENTS)


def group(records: Iterable[tuple[str, Record]]) -> list[BenchmarkRun]:
    """`records` come with their places, and with the names that `column` gives."""
    runs: dict[object, BenchmarkRun] = {}
    in_place: dict[object, list[Row]] = {}
    for number, (place, record) in enumerate(records):
        run, row = _start(record, place), _row(record, place)
        labels = (run.system, run.origin, run.name, run.algorithm)
        key = (*(text and text.casefold() for text in labels), run.hosts, *run.stated_gpus)
        run = runs.setdefault(key, run)
        check_limits(len(runs), number)
        if row is None:
            run.flaws.setdefault("cell", f"{place}: the size or the time is missing or no number")
        elif whole(record.get("inplace")) or record.get("inplace", "").lower() in ("true", "yes"):
            in_place.setdefault(key, []).append(row)
        else:
            run.rows.append(row)
        if passed(record.get("wrong")) is False or passed(record.get("wrong2")) is False:
            run.flaws.setdefault("bounds", f"its checks failed: {place} has wrong values")
    for same, rows in in_place.items():
        runs[same].rows = runs[same].rows or rows
    return list(runs.values())


def _start(record: Record, place: str) -> BenchmarkRun:
    # Beside bandwidths, `algo` is the benchmark's report of NCCL's choice for that size.
    algorithm = "" if "busbw" in record else record.get("algo", "").lower()
    run = BenchmarkRun(
        place,
        name=label(record.get("collective", "")) or None,
        system=record.get("system") or None,
        origin=record.get("sourceid") or None,
        algorithm=None if algorithm in ("", "auto", "default", "unknown") else algorithm,
    )
    run.hosts = whole(record.get("nodes")) or None
    # rccl-tests' `ranksPerNode` is the processes of one communicator, whatever their hosts.
    per_process = whole(record.get("gpusperrank")) or 1
    counts = {name: whole(record.get(name)) for name in ("gpus", "ranks", "rankspernode")}
    run.stated_gpus = [count * per_process for count in counts.values() if count]
    if record.get("gpus") and not counts["gpus"]:
        run.flaws["gpus"] = f"{place}: {record['gpus'][:40]!r} is not a number of GPUs"
    return run


def _row(record: Record, place: str) -> Row | None:
    unit = next((name for name in TIME_EXPONENTS if name in record), "time")
    size, time = whole(record.get("size")), figure(record.get(unit))
    if size is None or time is None:
        return None
    root = record.get("root")
    return Row(
        place,
        size,
        time.scaleb(TIME_EXPONENTS[unit]),
        figure(record.get("algbw")),
        figure(record.get("busbw")),
        whole(record.get("count")),
        record.get("type", "").lower() or None,
        record.get("redop", "").lower() or None,
        -1 if root == "-1" else whole(root),
        tuple(passed(record[name]) for name in ("wrong", "wrong2") if name in record),
    )

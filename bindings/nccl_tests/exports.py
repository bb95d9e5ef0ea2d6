"""Reads JSON: nccl-tests' -J, rccl-tests' list of records, and `simrun collective --json`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from simcore.bindings.nccl_tests import records
from simcore.bindings.nccl_tests.lines import MAX_LINE_BYTES, tidy
from simcore.bindings.nccl_tests.names import COLLECTIVES, label
from simcore.bindings.nccl_tests.runs import FIX, BenchmarkRun, UnreadableError, check_limits, whole
from simcore.io.file_types import name_of_data
from simcore.units import format_size

_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]')
_BETWEEN = re.compile(r"[\s,]*")


def is_json(head: Sequence[str]) -> bool:
    """Not if a launcher printed a line of JSON above a log."""
    text = "".join(line[:200] for line in head)
    return bool(_START.match(text)) and "# nThread" not in text


def read_runs(lines: Iterable[str]) -> list[BenchmarkRun]:
    runs: list[BenchmarkRun] = []
    loose: list[tuple[str, records.Record]] = []
    for number, item in enumerate(_objects(_joined(lines)), 1):
        if "config" in item and ("results" in item or "args" in item):
            runs.append(_nccl_tests_run(item, f"object {number}"))
        elif "rows" in item and "type" in item:
            runs.append(_simulated_run(item, f"object {number}"))
        elif records.has_sizes_and_times(record := _record(item)):
            loose.append((f"record {number}", record))
        elif name := name_of_data(item):
            raise UnreadableError(f"is {name}, not a benchmark's output", FIX)
        check_limits(len(runs), len(loose))
    return runs + records.group(loose)


def _joined(lines: Iterable[str]) -> str:
    kept, left = [], MAX_LINE_BYTES
    for line in lines:
        kept.append(line)
        if (left := left - len(line)) < 0:
            limit = format_size(MAX_LINE_BYTES)
            raise UnreadableError(f"is larger than {limit}, the limit for JSON", FIX)
    return "".join(kept)


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Of one document or several. Numbers stay text, which keeps their rounding."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
    at = 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
        try:
            document, at = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise UnreadableError(
                f"is cut short or is not valid JSON (line {error.lineno}, column {error.colno})",
                "Run the benchmark to its end, or give its printed output.",
            ) from None
        except RecursionError:
            raise UnreadableError("is nested too deeply to be a benchmark's output", FIX) from None
        yield from _dicts(document if isinstance(document, list) else [document])


def _nccl_tests_run(report: dict[str, Any], place: str) -> BenchmarkRun:
    table, cpu_time = [], False
    for number, result in enumerate(_dicts(report.get("results")), 1):
        halves = _dicts([result.get("out_of_place"), result.get("in_place")])
        record = _record(result) | _record(halves[0] if halves else {})
        for name, half in zip(("wrong", "wrong2"), halves, strict=False):
            record[name] = str(half.get("nwrong"))
        if "cputime" in record:
            record["time"], cpu_time = record["cputime"], True
        table.append((f"result {number}", record))
    run = _one_run(table, place)
    if cpu_time:
        run.note_cpu_time()

    program = label(str(next(iter(_list(report.get("args"))), "")))
    run.name = program if program in (*COLLECTIVES, "alltoallv") else None
    for setting in map(str, _list(report.get("env"))):
        run.note_settings(setting)
    _read_config(report["config"] if isinstance(report["config"], dict) else {}, run)
    if "out_of_bounds" not in report:
        run.flaws["cut"] = "it is cut short: it has no closing out_of_bounds"
    elif wrong := whole(_record(report["out_of_bounds"]).get("count")):
        run.flaws.setdefault("bounds", f"its checks failed ({wrong} out of bounds values)")
    return run


def _read_config(config: dict[str, Any], run: BenchmarkRun) -> None:
    run.gpus_per_thread = whole(config.get("ngpus")) or 1
    run.note_aggregation(whole(config.get("aggregated_iterations")) or 1)
    if str(config.get("blocking_collectives")).lower() in ("true", "1"):
        run.note_blocking()
    # One entry for each process, however many GPUs it drives.
    if processes := [_record(device) for device in _dicts(config.get("devices"))]:
        members = [
            process for process in processes if process.get("group") == processes[0].get("group")
        ]
        run.stated_gpus = [
            len(members) * run.gpus_per_thread * (whole(config.get("nthreads")) or 1)
        ]
        run.hosts = len({process.get("hostname") for process in members})
        run.device = members[0].get("deviceinfo") or None
        run.note_groups(len({process.get("group") for process in processes}))


def _simulated_run(report: dict[str, Any], place: str) -> BenchmarkRun:
    rows = [_record(row) | {"algo": ""} for row in _dicts(report["rows"])]  # what `auto` chose
    run = _one_run([(f"row {number}", row) for number, row in enumerate(rows, 1)], place)
    run.name = label(str(report["type"])) or None
    run.device = tidy(pod) if isinstance(pod := report.get("pod"), str) else None
    run.stated_gpus = [gpus] if (gpus := whole(report.get("gpus"))) else []
    run.algorithm = None if (asked := str(report.get("algorithm", "auto"))) == "auto" else asked
    if report.get("mode") == "pull":
        run.flaws["mode"] = "it ran in pull mode, and a fit is to push"
    return run


def _one_run(table: Sequence[tuple[str, records.Record]], place: str) -> BenchmarkRun:
    runs = records.group(table) or [BenchmarkRun(place)]
    if len(runs) > 1:
        raise UnreadableError(f"mixes the rows of several runs in {place}", FIX)
    runs[0].place = place
    return runs[0]


def _record(item: object) -> dict[str, str]:
    pairs = item.items() if isinstance(item, dict) else ()
    return {
        records.column(key): tidy(str(value))
        for key, value in pairs
        if isinstance(value, str | bool)
    }


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in _list(value) if isinstance(item, dict)]

"""Jobs on the terminal."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from simcore.cli.terminal import print_facts, say
from simcore.client import Event, Run
from simcore.protocol import STAGES
from simcore.units import format_time, format_wait


def print_columns(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Nothing is cut, since these cells are names to type and messages to read."""
    table = [[cell.replace("\n", " ") for cell in row] for row in (headers, *rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    for row in table:
        say("".join(map(str.ljust, row, widths)).rstrip())


def stage(run: Run) -> tuple[object, ...]:
    """`--watch` prints a line when this changes."""
    return run.status, run.reason, int(run.progress * 10)


def state(run: Run) -> str:
    if run.status == "running" and not run.reason:
        left = f", about {format_wait(run.time_left_s)} left" if run.time_left_s else ""
        at = f", at {format_time(run.sim_time_us or 0)}" * (run.kind in ("run", "scenario"))
        return f"running: {run.progress:.0%}{at}{left}"
    reason = "" if (run.reason or run.status).lower() == run.status else f" ({run.reason})"
    return run.status + reason + (f": {run.message}" if run.message and not run.errors else "")


def print_list(runs: list[Run], *, more: bool) -> None:
    if not runs:
        say("There are no such jobs.", error=True)
        return
    rows = [
        (
            run.id[:8],
            run.name,
            run.kind,
            f"running {run.progress:.0%}" if run.status == "running" else run.status,
            run.reason or "-",
            _local(run.created_at),
        )
        for run in runs
    ]
    print_columns(["ID", "NAME", "KIND", "STATUS", "REASON", "SUBMITTED"], rows)
    if more:
        say("There are more: raise --limit.", error=True)


def print_run(run: Run, events: list[Event]) -> None:
    print_facts(_facts(run))
    say()
    rows = [(_local(event.ts), event.event, str(event.meta.get("message", ""))) for event in events]
    print_columns(["TIME", "EVENT", "MESSAGE"], rows)


def _facts(run: Run) -> dict[str, str]:
    request, summary = run.request, run.summary or {}
    timings = dict.fromkeys(STAGES) | run.timings_s
    took = ", ".join(f"{name} {s:.2f} s" for name, s in timings.items() if s is not None)
    if run.started_at and run.finished_at and run.status != "succeeded":
        took += f", and it ran for {(run.finished_at - run.started_at).total_seconds():.2f} s"
    options = {"plan": ("mode",), "study": ()}.get(run.kind, ("mode", "engine", "seed", "until"))
    rate = summary.get("tokens_per_sec")
    facts: dict[str, Any] = {
        "Name": run.name,
        "Id": run.id,
        "Kind": run.kind,
        "Status": state(run),
        "Pod": (run.pod or {}).get("name"),
        "Workload": run.workload_name,
        "Manifests": ", ".join(request.get("manifests") or ()),
        "Options": ", ".join(f"{k} {request[k]}" for k in options if request.get(k) is not None),
        "Submitted": _local(run.created_at),
        "Started": run.started_at and _local(run.started_at),
        "Ended": run.finished_at and _local(run.finished_at),
        "Kept until": run.expires_at and _local(run.expires_at),
        "Attempts": run.attempts > 1 and run.attempts,
        "Took": took,
        "Simulated time": run.kind == "run" and run.sim_time_us and format_time(run.sim_time_us),
        "Tokens/s": rate and f"{rate:,.0f}",
        "Verdict": summary.get("verdict"),
        "Digest": summary.get("digest"),
    }
    return {label: str(value).replace("\n", " ") for label, value in facts.items() if value}


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"

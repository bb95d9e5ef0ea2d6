"""The jobs, workers and events inside a scenario that the service has run."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from simcore.cli.job_views import print_columns
from simcore.cli.scenario import show
from simcore.cli.terminal import say
from simcore.cluster.words import listed
from simcore.errors import InputError
from simcore.scenario.clock import format_span
from simcore.scenario.scenario_schema import Saved

_Json = dict[str, Any]
_MOST_ROWS = 100


def print_scenario(document: _Json) -> None:
    jobs = document["jobs"]
    # Spans are not shown, and are all that a newer service's phases could make unreadable.
    bare = [
        job
        | {"replicas": [replica | {"spans": []} for replica in job["replicas"]]}
        | {"removed_replicas": []}
        for job in jobs
    ]
    say()
    show(msgspec.convert(document | {"jobs": bare}, Saved))
    workers, conditions, waits = [], [], []
    for job in jobs:
        conditions += [_condition_row(job, condition) for condition in job["conditions"]]
        for replica in job["replicas"]:
            workers += [_worker_row(worker) for worker in replica["workers"]]
            for span in replica["spans"]:
                if span["phase"] == "Pending" and span["end_us"] > span["start_us"]:
                    start, end = format_span(span["start_us"]), format_span(span["end_us"])
                    waits.append([job["name"], span["reason"], start, end])
    _section("Workers", ["POD", "ROLE", "PHASE", "NODE", "GPUS", "RESTARTS"], workers)
    _section("Conditions", ["JOB", "TYPE", "STATUS", "SINCE", "REASON", "MESSAGE"], conditions)
    _section("Pending", ["JOB", "REASON", "FROM", "TO"], waits)


def _worker_row(worker: _Json) -> list[str]:
    counts = str(len(worker["gpu_ids"])), str(worker["restarts"])
    return [worker["pod"], worker["role"], worker["phase"], worker["node"] or "-", *counts]


def _condition_row(job: _Json, condition: _Json) -> list[str]:
    state = condition["type"], condition["status"], format_span(condition["last_transition_us"])
    return [job["name"], *state, condition["reason"], condition["message"]]


def _section(title: str, headers: list[str], rows: list[list[str]]) -> None:
    if len(rows) > _MOST_ROWS:
        title += f" (the first {_MOST_ROWS} of {len(rows):,}; --json has all)"
    if rows:
        say(f"\n{title}:")
        print_columns(headers, rows[:_MOST_ROWS])


def print_events(events: list[_Json]) -> None:
    for event in events:
        text = "{type} {reason} {object}: {message}".format(**event).replace("\n", " ")
        say(f"[{format_span(event['time_us'])}] {text}")


def events_of(document: _Json, name: str | None, worker: str | None) -> list[_Json]:
    """A job's events; or a worker's starts and ends, with the events that name it."""
    jobs = [job for job in document["jobs"] if name in (None, job["name"], _full_name(job))]
    if not jobs:
        known = listed(map(_full_name, document["jobs"])) or "none"
        raise InputError(f"The scenario has no job {name!r}.", f"It has {known}.")
    if worker is None:
        if len(names := set(map(_full_name, jobs))) > 1:
            raise InputError(
                f"{name!r} fits several jobs.", f"Choose from {listed(sorted(names))}."
            )
        return [event for event in document["events"] if any(_is_of(event, job) for job in jobs)]
    starts = [(job, start) for job in jobs for start in _worker_starts(job)]
    chosen = [(job, start) for job, start in starts if f"-{start['pod']}".endswith(f"-{worker}")]
    chosen = [(job, start) for job, start in chosen if start["pod"] == worker] or chosen
    if len({(job["namespace"], start["pod"]) for job, start in chosen}) != 1:
        raise InputError(
            f"{worker!r} fits {'several workers' if chosen else 'no worker'}.",
            f"Choose from {listed(start['pod'] for _, start in chosen or starts)}, or add --job.",
        )
    job, pod = chosen[0][0], chosen[0][1]["pod"]
    naming = re.compile(rf"(?<![\w-]){re.escape(pod)}(?![\w-])")
    events = [e for e in document["events"] if _is_of(e, job) and naming.search(e["message"])]
    events += [
        event for job, start in chosen for event in _start_and_end(job, start, document["end_us"])
    ]
    return sorted(events, key=lambda event: event["time_us"])


def _full_name(job: _Json) -> str:
    return f"{job['namespace']}/{job['name']}"


def _is_of(event: _Json, job: _Json) -> bool:
    identity = f"{job['kind'].lower()}/{job['name']}", job["namespace"]
    return (event["object"], event["namespace"]) == identity


def _worker_starts(job: _Json) -> Iterator[_Json]:
    for replica in (*job["removed_replicas"], *job["replicas"]):
        yield from (*replica["earlier_workers"], *replica["workers"])


def _start_and_end(job: _Json, worker: _Json, end_us: float) -> Iterator[_Json]:
    def event(time_us: float, reason: str, message: str) -> _Json:
        kind = "Warning" if reason == "Failed" else "Normal"
        about = {"object": f"pod/{worker['pod']}", "namespace": job["namespace"]}
        return {"time_us": time_us, "type": kind, "reason": reason, **about, "message": message}

    if worker["start_us"] is None:
        yield event(end_us, worker["phase"], job["message"] or "it has no node")
        return
    gpus = f", GPUs {', '.join(map(str, worker['gpu_ids']))}" if worker["gpu_ids"] else ""
    yield event(worker["start_us"], "Started", f"on {worker['node'] or 'another node'}{gpus}")
    if worker["end_us"] is not None:
        ran = format_span(worker["end_us"] - worker["start_us"])
        yield event(worker["end_us"], worker["phase"], f"after {ran}")

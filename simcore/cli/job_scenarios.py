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
        job | {"replicas": [own | {"spans": []} for own in job["replicas"]], "removed_replicas": []}
        for job in jobs
    ]
    say()
    show(msgspec.convert(document | {"jobs": bare}, Saved))
    workers = [
        (
            *(own["pod"], own["role"], own["phase"], own["node"] or "-"),
            *(str(len(own["gpu_ids"])), str(own["restarts"])),
        )
        for job in jobs
        for replica in job["replicas"]
        for own in replica["workers"]
    ]
    _section("Workers", ["POD", "ROLE", "PHASE", "NODE", "GPUS", "RESTARTS"], workers)
    conditions = [
        (
            *(job["name"], own["type"], own["status"], format_span(own["last_transition_us"])),
            *(own["reason"], own["message"]),
        )
        for job in jobs
        for own in job["conditions"]
    ]
    _section("Conditions", ["JOB", "TYPE", "STATUS", "SINCE", "REASON", "MESSAGE"], conditions)
    waits = [
        (job["name"], own["reason"], format_span(own["start_us"]), format_span(own["end_us"]))
        for job in jobs
        for replica in job["replicas"]
        for own in replica["spans"]
        if own["phase"] == "Pending" and own["end_us"] > own["start_us"]
    ]
    _section("Pending", ["JOB", "REASON", "FROM", "TO"], waits)


def _section(title: str, headers: list[str], rows: list[Any]) -> None:
    if rows:
        cut = f" (the first {_MOST_ROWS} of {len(rows):,}; --json has all)"
        say(f"\n{title}{cut * (len(rows) > _MOST_ROWS)}:")
        print_columns(headers, rows[:_MOST_ROWS])


def print_events(events: list[_Json]) -> None:
    for own in events:
        text = "{type} {reason} {object}: {message}".format(**own).replace("\n", " ")
        say(f"[{format_span(own['time_us'])}] {text}")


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
    lives = [(job, own) for job in jobs for own in _lives(job)]
    chosen = [(job, own) for job, own in lives if f"-{own['pod']}".endswith(f"-{worker}")]
    chosen = [(job, own) for job, own in chosen if own["pod"] == worker] or chosen
    if len({(job["namespace"], own["pod"]) for job, own in chosen}) != 1:
        raise InputError(
            f"{worker!r} fits {'several workers' if chosen else 'no worker'}.",
            f"Choose from {listed(own['pod'] for _, own in chosen or lives)}, or add --job.",
        )
    job, pod = chosen[0][0], chosen[0][1]["pod"]
    naming = re.compile(rf"(?<![\w-]){re.escape(pod)}(?![\w-])")
    told = [e for e in document["events"] if _is_of(e, job) and naming.search(e["message"])]
    told += [event for job, own in chosen for event in _life_events(job, own, document["end_us"])]
    return sorted(told, key=lambda event: event["time_us"])


def _full_name(job: _Json) -> str:
    return f"{job['namespace']}/{job['name']}"


def _is_of(event: _Json, job: _Json) -> bool:
    own = f"{job['kind'].lower()}/{job['name']}", job["namespace"]
    return (event["object"], event["namespace"]) == own


def _lives(job: _Json) -> Iterator[_Json]:
    for replica in (*job["removed_replicas"], *job["replicas"]):
        yield from (*replica["earlier_workers"], *replica["workers"])


def _life_events(job: _Json, worker: _Json, end_us: float) -> Iterator[_Json]:
    def event(time_us: float, reason: str, message: str) -> _Json:
        kind = "Warning" if reason == "Failed" else "Normal"
        about = {"object": f"pod/{worker['pod']}", "namespace": job["namespace"]}
        return {"time_us": time_us, "type": kind, "reason": reason, **about, "message": message}

    if worker["start_us"] is None:
        yield event(end_us, worker["phase"], job["message"] or "it has no node")
        return
    gpus = f", GPUs {', '.join(map(str, worker['gpu_ids']))}" * bool(worker["gpu_ids"])
    yield event(worker["start_us"], "Started", f"on {worker['node'] or 'another node'}{gpus}")
    if worker["end_us"] is not None:
        ran = format_span(worker["end_us"] - worker["start_us"])
        yield event(worker["end_us"], worker["phase"], f"after {ran}")

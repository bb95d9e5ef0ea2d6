"""From a scenario's files to its outcome."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from simcore import api, presets
from simcore.cluster.durations import parse_span
from simcore.errors import InputError, option
from simcore.io.overwrite import Guard
from simcore.io.record_errors import shown
from simcore.model.pod import Pod
from simcore.model.workload import Workload
from simcore.scenario.inputs import read_inputs
from simcore.scenario.job_workloads import WorkloadResolver
from simcore.scenario.replica_cost import ReplicaCosts
from simcore.scenario.saved_scenario import write_folder
from simcore.scenario.scenario_json import DocumentBuilder
from simcore.scenario.timeline_player import TimelinePlayer

if TYPE_CHECKING:
    from simcore.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """What became of some jobs on a cluster."""

    _document: dict[str, Any]
    results: Mapping[str, Result]
    """Each simulated replica's, under the name in its key `result`."""

    def to_dict(self) -> dict[str, Any]:
        """The document that `simrun scenario --json` prints."""
        return self._document

    def save(self, folder: api.StrPath, *, force: bool = False) -> None:
        """Write scenario.json and the result files: all, or none.

        They replace an earlier scenario's, and other files only with `force`.
        """
        write_folder(folder, self._document, self.results, Guard("scenario", force))


def run_scenario(
    *files: api.StrPath,
    texts: Mapping[str, str | bytes] | None = None,
    pod: Pod | api.StrPath | None = None,
    workload: Workload | api.StrPath | None = None,
    until: str | None = None,
    mode: str = "push",
    engine: str = "rate",
    seed: int = 0,
    paths: bool = True,
) -> Scenario:
    """Schedule the jobs of some manifests on a cluster, and simulate each replica that is placed.

    `files` are files, folders or "-", and `texts` the contents of files by name. `until`, such as
    "2h", stops the scenario early. With `paths=False` no file of the caller's machine is read: a
    pod or workload, in an annotation too, can be named only if it is bundled. An annotation may
    also name a workload file among `texts`.

    A job that can never fit raises nothing, and is among the document's `errors`.
    """
    if files and not paths:
        raise InputError("Files cannot be named here.", "Give their contents.")
    if not (files or texts):
        raise InputError("The scenario has no files.", "Give at least one manifest.")
    if not paths and pod is not None and not isinstance(pod, Pod):
        pod = presets.pod_path(_bundled(pod, "pod", presets.pod_names()))
    if not paths and workload is not None and not isinstance(workload, Workload):
        workload = presets.workload_path(_bundled(workload, "workload", presets.workload_names()))
    given = pod if pod is None or isinstance(pod, Pod) else api.load_pod(pod)
    stop = None if until is None else _stop(until)
    costs = ReplicaCosts(given, engine, mode, seed)
    resolver = WorkloadResolver(workload, paths=paths, texts=texts)
    player = TimelinePlayer(read_inputs(files, texts or {}, given, resolver), costs)
    player.play(stop)
    builder = DocumentBuilder(player)
    document = builder.document(given.name if given else None, mode, engine, seed)
    return Scenario(msgspec.to_builtins(document), builder.results)


def _bundled(source: api.StrPath, what: str, names: Iterable[str]) -> str:
    if (name := os.fspath(source).lower()) not in names:
        raise InputError(
            f"{shown(os.fspath(source))} is not a bundled {what}; files cannot be named here.",
            f"Use one of {', '.join(names)}.",
        )
    return name


def _stop(until: str) -> int:
    try:
        return parse_span(until)
    except ValueError as error:
        raise InputError(f"{option('until')}: {error}.", "Give a time such as 90s or 2h.") from None

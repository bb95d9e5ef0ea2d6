"""What a job does while it runs, and for how long."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simcore import presets
from simcore.api import StrPath, load_workload
from simcore.bindings.kubernetes.source_lines import source_lines, with_source_lines
from simcore.bindings.nccl_tests.command import SizeSweep, find_sweeps, mentions_nccl_tests
from simcore.cluster.durations import MOST_DAYS, parse_span
from simcore.cluster.jobs import DURATION, ITERATIONS, STARTUP, WORKLOAD
from simcore.cluster.nodes import number
from simcore.errors import CodedWarning, InputError, SimcoreError, WorkloadError, option
from simcore.io.documents import parse_document
from simcore.io.record_errors import shown
from simcore.io.text import decode_text
from simcore.model.check_workload import checked
from simcore.model.workload import Workload
from simcore.units import counted, format_size
from simcore.workloads.builder import build_workload

if TYPE_CHECKING:
    from simcore.results.result import Result

_DEFAULT = {"name": "all-reduce-1GiB", "ops": [{"type": "all_reduce", "bytes": "1GiB"}]}
_MOST_SIZES = 64  # of one sweep that are simulated
_MOST_SWEEPS = 64
_MOST_ITERATIONS = 10**12
_KNOWN = (WORKLOAD, ITERATIONS, DURATION, STARTUP)


@dataclass(frozen=True)
class JobTraffic:
    label: str
    origin: str  # a value of the document: annotation, --workload, command or default
    workload: Workload
    place: str = ""
    runs: tuple[int, ...] = ()  # of a sweep: how many runs each operation stands for
    every_root: tuple[bool, ...] = ()  # and whether those are made once for each rank
    gpus_per_process: int = 1
    iterations: int | None = None
    duration_us: float | None = None
    warnings: tuple[CodedWarning, ...] = ()

    @property
    def timed(self) -> bool:
        """Whether an annotation says how long the job runs."""
        return self.iterations is not None or self.duration_us is not None

    def for_ranks(self, ranks: int) -> Workload:
        """Raises `WorkloadError` if the workload cannot have that many."""
        workload = self.workload
        if ranks == 1 and self.runs:  # a lone GPU has nobody to send to
            return load_workload(
                {"name": "nccl-tests", "ranks": 1, "ops": [{"type": "barrier"}] * len(self.runs)}
            )
        if workload.ranks_on(ranks) != ranks:
            least = "at least " if workload.resize else ""
            raise WorkloadError(
                f"{self._where}the workload {self.label} has {least}{workload.ranks} ranks, and "
                f"the job runs on {ranks} GPU{'' if ranks == 1 else 's'}.",
                f"Give the job {workload.ranks} GPUs with a process for each, or name a workload "
                f"for {ranks} in its annotation {WORKLOAD}.",
            )
        try:
            return workload.for_gpus(ranks)
        except SimcoreError as error:
            raise _placed(error, f"{self._where}on the job's {ranks} GPUs: ") from None

    @property
    def _where(self) -> str:
        return f"{self.place}: " if self.place else ""

    def times_us(self, result: Result | None) -> tuple[float, float]:
        """The time of one iteration, and of the whole job. A whole sweep is one iteration."""
        if result is None:
            return 0.0, self.duration_us or 0.0
        once = result.sim_time_us / result.iterations
        if self.runs:
            ends = [result.timings_ps(rank)[0, :, 1] for rank in range(result.workload.ranks)]
            op_ps = np.diff(np.maximum.accumulate(np.max(ends, axis=0)), prepend=0).tolist()
            roots = [result.workload.ranks if every else 1 for every in self.every_root]
            once = sum(map(math.prod, zip(op_ps, self.runs, roots, strict=True))) / 1e6
        if self.duration_us is not None:
            return once, self.duration_us
        return once, once * (self.iterations or result.iterations)


class WorkloadResolver:
    """Finds the traffic of jobs. Each workload is read once, so like jobs share theirs.

    `workload` is for the jobs that name none. Without `paths`, an annotation may name only a
    bundled workload, or a workload file among `texts`, the files that were given by their contents.
    A browser gives files without their folders, so there a path stands for the file of its name.
    """

    def __init__(
        self,
        workload: StrPath | Workload | None = None,
        *,
        paths: bool = True,
        texts: Mapping[str, str | bytes] | None = None,
    ) -> None:
        self._texts = {os.path.normpath(name): text for name, text in (texts or {}).items()}
        self.named: set[str] = set()  # the files that an annotation has named
        self._given = workload if isinstance(workload, Workload | None) else load_workload(workload)
        self._paths, self._origins = paths, Counter[str]()
        self._read: dict[object, Workload] = {}
        self._paths_by_name: dict[str, str] = {}  # for which a text without a folder stands

    def of(
        self,
        annotations: Mapping[str, object],
        commands: Iterable[Sequence[str]] = (),
        *,
        place: str = "",
        folder: Path | None = None,
    ) -> JobTraffic:
        """`commands` has each container's command and args; `folder` is the manifest's."""
        tidied = {key.strip().lower(): str(value).strip() for key, value in annotations.items()}
        try:
            traffic = self._choose(tidied.get(WORKLOAD), list(commands), folder or Path())
            iterations, duration_us = _length(tidied)
        except SimcoreError as error:
            raise _placed(error, f"{place}: " if place else "") from None
        self._origins[traffic.origin] += 1
        misspelt = (
            CodedWarning(
                "ANNOTATION_MISSPELT",
                f"The annotation {shown(key)} is ignored. Is it {guess}?",
                key=key[:60],
                guess=guess,
            )
            for key in tidied
            if key.startswith("simcore") and key not in _KNOWN
            for guess in get_close_matches(key[:60], _KNOWN, 1, 0.85)
        )
        warnings = (*traffic.warnings, *misspelt)
        return replace(
            traffic, place=place, iterations=iterations, duration_us=duration_us, warnings=warnings
        )

    @property
    def warnings(self) -> list[CodedWarning]:
        """Once all jobs have their traffic."""
        if self._given is None or not self._origins["annotation"]:
            return []
        others = bool(self._origins["--workload"])
        text = (
            f"The workload {self._given.name} is not used{' by every job' * others}: "
            f"{'some name their' if others else 'each job names its'} own in the annotation "
            f"{WORKLOAD}. To use it there, remove the annotation."
        )
        return [CodedWarning("WORKLOAD_NOT_USED", text, workload=self._given.name, by_any=others)]

    def _choose(self, name: str | None, commands: list[Sequence[str]], folder: Path) -> JobTraffic:
        if name is not None:
            try:
                workload = self._of_text(name, folder) or self._load(self._source(name, folder))
            except SimcoreError as error:
                raise _placed(error, f"annotation {WORKLOAD}: ") from None
            return JobTraffic(workload.name, "annotation", workload)
        if self._given is not None:
            text = f"{option('workload')} takes the place of the job's nccl-tests command."
            unused = CodedWarning("COMMAND_REPLACED", text)
            replaced = (unused,) if any(map(mentions_nccl_tests, commands)) else ()
            return JobTraffic(self._given.name, "--workload", self._given, warnings=replaced)
        warnings: list[CodedWarning] = []
        for command in commands:
            try:
                sweeps, more = find_sweeps(command)
            except ValueError as error:
                fix = f"Correct the command, or name a workload in the annotation {WORKLOAD}."
                raise InputError(f"command: {error}.", fix) from None
            warnings += more
            if sweeps:
                return self._of_sweeps(sweeps, warnings)
        text = (
            f"No traffic is named, so one 1 GiB all-reduce stands for it. Use the annotation "
            f"{WORKLOAD}, or {option('workload')}."
        )
        warnings.append(CodedWarning("DEFAULT_TRAFFIC", text))
        return JobTraffic(
            "all-reduce of 1 GiB", "default", self._load(_DEFAULT), warnings=tuple(warnings)
        )

    def _of_text(self, written: str, folder: Path) -> Workload | None:
        name = path = os.path.normpath(folder / written)
        if path not in self._texts and folder == Path() and not self._paths:
            name = Path(path).name
        if (text := self._texts.get(name)) is None:
            return None
        if (other := self._paths_by_name.setdefault(name, path)) != path:
            raise InputError(
                f"{shown(path)} and {shown(other)} are both named, and there is one file {name}.",
                "Give the workload files different names, also in the annotations.",
            )
        if name not in self._read:
            text = text if isinstance(text, str) else decode_text(text, name)
            document = with_source_lines(parse_document(text, name), source_lines(text))
            self._read[name] = checked(build_workload(document))
        self.named.add(name)
        return self._read[name]

    def _source(self, name: str, folder: Path) -> Path:
        bundled = presets.workload_names()
        if self._paths and name and os.path.isfile(folder / name):
            self.named.add(os.path.normpath(folder / name))
            return folder / name
        if name.lower() in bundled:
            return presets.workload_path(name.lower())
        if not (self._paths and name):
            file = Path(name).name
            cause = ", nor among the given files; other files cannot be named here" * bool(file)
            raise InputError(
                f"{shown(name)} is not a bundled workload{cause}.",
                f"{f'Add the workload file {shown(file)}, or use' if file else 'Use'} one of "
                f"{', '.join(bundled)}.",
            )
        return folder / name

    def _load(self, source: Path | dict[str, Any]) -> Workload:
        key = repr(source) if isinstance(source, dict) else source
        if key not in self._read:
            self._read[key] = load_workload(source)
        return self._read[key]

    def _of_sweeps(self, sweeps: list[SizeSweep], warnings: list[CodedWarning]) -> JobTraffic:

        if len(sweeps) > _MOST_SWEEPS:
            raise InputError(
                f"command: it runs nccl-tests more than {_MOST_SWEEPS} times.", "Split the job."
            )
        ops: list[dict[str, Any]] = []
        runs, every_root = [], []
        for sweep in sweeps:
            sizes = sweep.sizes
            share = -(-len(sizes) // _MOST_SIZES)
            for start in range(0, len(sizes), share):
                alike = sizes[start : start + share]
                added = _ops(sweep.collective, (alike[0] + alike[-1]) // 2)
                ops += added
                runs += [sweep.runs * len(alike)] * len(added)
                every_root += [sweep.every_root] * len(added)
            simulated = f"one in {share:,} is" if share > 1 else "each is"
            text = (
                f"nccl-tests runs {counted(len(sizes), 'size')} of {sweep.collective} "
                f"{sweep.runs:,} times; {simulated} simulated once and its time scaled. The result "
                "holds that one pass."
            )
            figures = {"sizes": len(sizes), "runs": sweep.runs, "one_in": share}
            warnings.append(
                CodedWarning("SWEEP_SCALED", text, collective=sweep.collective, **figures)
            )
        first = sweeps[0]
        span = " to ".join(dict.fromkeys(map(format_size, (first.sizes[0], first.sizes[-1]))))
        more = f" and {len(sweeps) - 1} more" if len(sweeps) > 1 else ""
        return JobTraffic(
            f"nccl-tests {first.collective} {span}{more}",
            "command",
            self._load({"name": "nccl-tests", "ops": ops}),
            runs=tuple(runs),
            every_root=tuple(every_root),
            gpus_per_process=max(sweep.gpus_per_process for sweep in sweeps),
            warnings=tuple(dict.fromkeys(warnings)),
        )


def _ops(collective: str, size: int) -> list[dict[str, Any]]:
    both = {"name": f"{collective} {format_size(size)}", "bytes": size}
    if collective != "sendrecv":
        return [{"type": collective, **both}]
    return [
        {"type": "send", "shift": 1, "background": True, **both},
        {"type": "receive", "shift": -1, **both},
    ]


def _placed(error: SimcoreError, where: str) -> SimcoreError:
    return type(error)(where + error.message, error.remediation)


def _length(annotations: dict[str, str]) -> tuple[int | None, float | None]:
    """Iterations, and microseconds."""
    if ITERATIONS in annotations and DURATION in annotations:
        raise InputError(f"both {ITERATIONS} and {DURATION} are given.", "Keep one of them.")
    if (text := annotations.get(ITERATIONS)) is not None:
        count = number(text)
        if count is None or count.denominator != 1 or not 1 <= count <= _MOST_ITERATIONS:
            raise InputError(
                f"annotation {ITERATIONS}: {shown(text)} is not allowed.",
                f"Write a whole number from 1 to {_MOST_ITERATIONS:,}.",
            )
        return int(count), None
    if (text := annotations.get(DURATION)) is not None:
        with suppress(ValueError):
            if span := parse_span(text):
                return None, span / 10**6
        raise InputError(
            f"annotation {DURATION}: {shown(text)} is not allowed.",
            f"Write a time with units, such as 90s, 45m or 2h30m, up to {MOST_DAYS}d.",
        )
    return None, None

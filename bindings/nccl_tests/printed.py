"""Finds the runs in a benchmark's printed output, among whatever else the job printed.

No pattern is tied to the start of a line, so that a launcher's prefix needs no rule of its own.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from simcore.bindings.nccl_tests.columns import ROW_START, ColumnLayout, read_header, read_row
from simcore.bindings.nccl_tests.lines import tidy
from simcore.bindings.nccl_tests.names import label, mentions
from simcore.bindings.nccl_tests.runs import BenchmarkRun, UnreadableError, check_limits
from simcore.errors import CodedWarning

_LONGEST_LINE = 2000  # the rest of a longer one is nothing that a benchmark prints
_WIDEST_CELL = 13

_DEBUG = re.compile(r" [NR]CCL (?:INFO|WARN|TRACE|CALL)\b")
_DEBUG_PREFIX = re.compile(r"(?<!\S)([^\s:]*):\d+:\d+ \[\d+\]$")  # host:process:thread [GPU]
_LAST_CELL = re.compile(r"-?\d+(?:\.\d+)?(?=[a-z])|N/A|")
_DEBUG_TOPIC = re.compile(r"via (?:NET|COLLNET|SHM)|NCCL_(?:ALGO|PROTO|NVLS_ENABLE)|nranks ")
_DETOUR = re.compile(r"via (NET|COLLNET|SHM)\b.{0,50}")
_FAILURE = re.compile(
    r"(?:Test (?:\w{1,8} )?(?:failure|timeout)|(?:Cuda|NCCL) failure|Invalid number of GPUs).{,150}"
)

# These see a line with single spaces, and all but _RANK see it in lower case.
_NAME = re.compile(r"collective test (starting|concluded): (\S+)")
_SETTING = re.compile(r"\b(ngpus|maxbytes|step|agg iters)(?:\(\w+\))?:? (\d{1,18})(\(factor)?")
_REDUCED = re.compile(r"reducing maxbytes to (\d{1,18})")
_RANK = re.compile(
    r"\brank (\d{1,7}) (?:group (\d{1,7}) )?(?:pid \d+ )?on (\S+) device \d+ ?(?:\[\S*\] ?)?(.*)",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"out of bounds values ?: ?(\d+)|avg bus bandwidth ?:")
_ROW_END = re.compile(r"(?<![\w.:-])\d[\d.e+]{0,12} \d+\.\d+ \d+\.\d+ .*")


class _Stage(IntEnum):
    """The parts of a run's output, in their order. Any may be missing."""

    BEFORE = 0
    NAME = 1
    SETTINGS = 2
    RANKS = 3
    HEADER = 4
    ROWS = 5
    CLOSED = 6


@dataclass
class _Draft:
    """A run that is being read."""

    run: BenchmarkRun = field(default_factory=lambda: BenchmarkRun(""))
    stage: _Stage = _Stage.BEFORE
    layout: ColumnLayout | None = None
    ranks: dict[int, tuple[str, str]] = field(default_factory=dict)  # group and host
    hosts: set[str] = field(default_factory=set)
    max_bytes: int | None = None
    factor: int = 1
    increment: int = 0
    fragment: tuple[str, str] | None = None  # place and start of a row that was interrupted

    def without_debug_prefix(self, line: str) -> str:
        """A debug line that interrupts a row starts right after a cell: `-1node7:41:97 [0]`."""
        if not (found := _DEBUG_PREFIX.search(line)):
            return line
        word = found[1]
        cells = [word[:at] for at in range(_WIDEST_CELL) if word[at:] in self.hosts]
        return line[: found.start()] + (cells or _LAST_CELL.findall(word))[0]

    def skip_torn_row(self, place: str) -> None:
        self.run.warnings.setdefault(
            "torn", CodedWarning("LOG_TORN_ROW", f"{place}: a torn row was skipped", place=place)
        )

    def drop_fragment(self) -> None:
        if self.fragment:
            self.skip_torn_row(self.fragment[0])
        self.fragment = None

    def finish(self) -> BenchmarkRun:
        self._count_ranks()
        run = self.run
        if self.stage == _Stage.CLOSED or "failure" in run.flaws:
            return run
        if self.fragment:
            run.flaws["cut"] = f"it is cut short in the middle of a row, at {self.fragment[0]}"
        elif run.rows:
            last = run.rows[-1]
            following = last.size * self.factor + self.increment
            if self.max_bytes is not None and following <= self.max_bytes:
                run.flaws["cut"] = (
                    f"it is cut short after {last.place}: it ends at {last.size} bytes "
                    f"of {self.max_bytes}, with no closing line"
                )
            else:
                run.warnings["cut"] = CodedWarning(
                    "LOG_NO_CLOSING_LINE",
                    f"no closing line follows {last.place}; rows may be missing",
                    place=last.place,
                )
        return run

    def _count_ranks(self) -> None:
        if not self.ranks:
            return
        first_group = self.ranks[min(self.ranks)][0]
        hosts = [host for group, host in self.ranks.values() if group == first_group]
        groups = len({group for group, _ in self.ranks.values()})
        self.run.hosts = len(set(hosts))
        self.run.note_groups(groups)
        self.run.least_gpus = len(hosts) if groups > 1 else max(self.ranks) + 1
        if len(self.ranks) == max(self.ranks) + 1:
            self.run.stated_gpus.append(len(hosts))


def read_runs(lines: Iterable[str]) -> list[BenchmarkRun]:
    reader = _Reader()
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            reader.read(line[:_LONGEST_LINE], number)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.runs: list[BenchmarkRun] = []
        self.rows = 0
        self.draft = _Draft()
        self.upcoming = _Draft()  # takes what is echoed between one run's rows and the next run

    def read(self, line: str, number: int) -> None:
        if debug := _DEBUG.search(line):
            if _DEBUG_TOPIC.search(line, debug.end()):
                self._read_debug(line, f"line {number}")
            line = line[: debug.start()]
            if "  " not in line and "#" not in line:
                return
            line = self.draft.without_debug_prefix(tidy(line))
        if line := tidy(line):
            self._read_text(line, f"line {number}")

    def finish(self) -> list[BenchmarkRun]:
        if self.draft.stage:
            # Other ranks' buffered lines may arrive after the closing line.
            self.draft.run.network = self.draft.run.network or self.upcoming.run.network
            return [*self.runs, self.draft.finish()]
        if failure := self.draft.run.flaws.get("failure"):
            raise UnreadableError(f"holds no table: {failure}", "Fix that and run it again.")
        return []

    def _enter(self, stage: _Stage, place: str, *, repeats: bool = False) -> _Draft:
        """Going back to an earlier part of the output starts a new run."""
        if stage < self.draft.stage or (stage == self.draft.stage and not repeats):
            self.runs.append(self.draft.finish())
            self.draft, self.upcoming = self.upcoming, _Draft()
            check_limits(len(self.runs), self.rows)
        if not self.draft.stage:
            self.draft.run.flaws.pop("failure", None)  # of an earlier attempt
        self.draft.run.place = self.draft.run.place or place
        self.draft.stage = stage
        return self.draft

    def _read_debug(self, line: str, place: str) -> None:
        run = (self.upcoming if self.draft.stage == _Stage.CLOSED else self.draft).run
        if found := _DETOUR.search(line):
            evidence = f"{place}: {found[0].strip()}"
            if found[1] == "SHM":
                run.flaws.setdefault("shm", f"data went through host memory ({evidence})")
            else:
                run.network = run.network or evidence
        elif found := re.search(r"nranks (\d{1,7}) ", line):
            run.stated_gpus = run.stated_gpus or [int(found[1])]
        else:
            run.note_settings(line)

    def _read_text(self, original: str, place: str) -> None:
        line, draft = original.lower(), self.draft
        if failure := _FAILURE.search(original):
            if draft.stage != _Stage.CLOSED:
                draft.run.flaws.setdefault("failure", f"the test failed ({place}: {failure[0]})")
        elif found := ROW_START.search(line):
            self._enter(_Stage.ROWS, place, repeats=True).drop_fragment()
            self._add_row(line[found.start() :], place)
        elif draft.stage in (_Stage.HEADER, _Stage.ROWS) and (found := _ROW_END.search(line)):
            if draft.fragment:
                self._add_row(f"{draft.fragment[1]} {found[0]}", draft.fragment[0])
            else:
                draft.skip_torn_row(place)
        elif found := _RANK.search(original):
            rank = int(found[1])
            draft = self._enter(_Stage.RANKS, place, repeats=rank not in draft.ranks)
            draft.ranks[rank] = (found[2], found[3])
            draft.hosts.add(found[3])
            draft.run.device = draft.run.device or found[4] or None
        elif "minbytes " in line and "maxbytes " in line and "step:" in line:
            self._read_settings(line, self._enter(_Stage.SETTINGS, place))
        elif layout := read_header(line):
            self._enter(_Stage.HEADER, place).layout = layout
            if "cputime" in layout.figures:
                self.draft.run.note_cpu_time()
        else:
            self._read_remark(original, place)

    def _add_row(self, text: str, place: str) -> None:
        row = read_row(text, self.draft.layout, place)
        self.draft.fragment = None if row else (place, text[:_LONGEST_LINE])
        if row:
            self.draft.run.rows.append(row)
            self.rows += 1
            check_limits(len(self.runs), self.rows)

    def _read_settings(self, line: str, draft: _Draft) -> None:
        for name, value, is_factor in _SETTING.findall(line):
            if name == "ngpus":
                draft.run.gpus_per_thread = max(int(value), 1)
            elif name == "maxbytes":
                draft.max_bytes = int(value)
            elif name == "agg iters":
                draft.run.note_aggregation(int(value))
            elif is_factor:
                draft.factor = int(value)
            else:
                draft.increment = int(value)

    def _read_remark(self, original: str, place: str) -> None:
        line, draft = original.lower(), self.draft
        if found := _NAME.search(line):
            run = self._enter(_Stage.NAME, place).run if found[1] == "starting" else draft.run
            run.name = run.name or label(found[2])
        elif found := _REDUCED.search(line):
            draft.max_bytes = int(found[1])
        elif "blocking enabled" in line:
            draft.run.note_blocking()
        elif draft.stage and (found := _CLOSING.search(line)):
            draft.stage = _Stage.CLOSED
            draft.drop_fragment()
            if (found[1] or "").strip("0"):
                draft.run.flaws["bounds"] = (
                    f"its checks failed ({place}: {found[1]} out of bounds values)"
                )
        else:
            run = (self.upcoming if draft.stage >= _Stage.HEADER else draft).run
            run.mentions |= mentions(line)
            run.note_settings(original)

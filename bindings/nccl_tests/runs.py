"""What a file says about a run, in whichever format, before anything is inferred."""

import re
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation

from simcore.errors import CodedWarning, InputError

MAX_ROWS = 1_000_000
MAX_RUNS = 100_000

FIX = (
    "Give the output of a benchmark such as all_reduce_perf, its JSON or CSV export, "
    "or a table with the columns gpus, collective, size_bytes and time_us."
)

_SETTING = re.compile(
    r"NCCL_(ALGO|PROTO|NVLS_ENABLE)(?:=| set by environment to )[\"']?([\w,:;^]{1,80})"
)
_LARGEST = Decimal("1e18")
_MOST_DECIMALS = 30


class UnreadableError(InputError):
    """Nothing can be read. The message continues a sentence that starts with the file's name."""


@dataclass(frozen=True, slots=True)
class Row:
    """Figures are decimals, so that they tell how far they were rounded. None: not stated."""

    place: str
    size: int
    time_us: Decimal
    algbw: Decimal | None = None
    busbw: Decimal | None = None
    count: int | None = None
    dtype: str | None = None
    redop: str | None = None
    root: int | None = None
    checks: tuple[bool | None, ...] = ()  # out-of-place, in-place: passed, failed or not made


@dataclass
class BenchmarkRun:
    place: str
    name: str | None = None  # the collective, as the run itself states it
    mentions: set[str] = field(default_factory=set)  # collectives named in the lines before it
    stated_gpus: list[int] = field(default_factory=list)  # the likeliest first
    least_gpus: int = 1
    rows: list[Row] = field(default_factory=list)
    hosts: int | None = None
    device: str | None = None
    gpus_per_thread: int = 1
    system: str | None = None
    origin: str | None = None
    network: str | None = None
    algorithm: str | None = None
    # By kind, so that a thousand bad rows make one clause, which names the first.
    flaws: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, CodedWarning] = field(default_factory=dict)

    def note_aggregation(self, calls: int) -> None:
        if calls > 1:
            self.flaws["aggregated"] = (
                f"it fuses {calls} calls into one (-m {calls}), which hides the latency of each"
            )

    def note_settings(self, text: str) -> None:
        """Those of NCCL's environment variables that take its choice of method away."""
        for name, value in _SETTING.findall(text):
            if name == "ALGO":
                self.algorithm = value.lower()
            elif name == "PROTO":
                self.warnings["protocol"] = CodedWarning(
                    "LOG_PROTOCOL_SET",
                    f"it sets NCCL_PROTO={value}, which a fit cannot know",
                    protocol=value,
                )
            elif value == "0":
                self.algorithm = self.algorithm or "^nvls"

    def note_cpu_time(self) -> None:
        self.flaws["time"] = "its times are the CPU's (-C 1), not the collective's"

    def note_blocking(self) -> None:
        self.flaws["blocking"] = "its times include the host's wait after each call (-z)"

    def note_groups(self, groups: int) -> None:
        if groups > 1:
            self.warnings["split"] = CodedWarning(
                "LOG_SPLIT",
                f"{groups} communicators ran side by side (NCCL_TESTS_SPLIT); this is one of them",
                communicators=groups,
            )


def figure(text: object) -> Decimal | None:
    """A number that a benchmark may print: finite, not negative, and of a sane magnitude."""
    try:
        value = Decimal(str(text))
    except InvalidOperation:
        return None
    sane = value.is_finite() and 0 <= value < _LARGEST and abs(value.adjusted()) < _MOST_DECIMALS
    return value if sane else None


def whole(text: object) -> int | None:
    value = figure(text)
    return int(value) if value is not None and value == int(value) else None


def passed(wrong: object) -> bool | None:
    """The outcome in a `#wrong` cell; None for N/A."""
    count = figure(wrong)
    return None if count is None else count == 0


def check_limits(runs: int, rows: int) -> None:
    if runs > MAX_RUNS or rows > MAX_ROWS:
        raise UnreadableError(
            f"holds more than the limit of {MAX_RUNS:,} runs or {MAX_ROWS:,} rows",
            "Keep only the runs that you need.",
        )

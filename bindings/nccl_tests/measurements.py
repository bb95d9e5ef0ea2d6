"""Times of collectives as a benchmark measured them."""

from dataclasses import dataclass

from simcore.errors import CodedWarning


@dataclass(frozen=True)
class Series:
    """One run of a benchmark: one collective on one number of GPUs, over a range of sizes."""

    source: str  # for messages: "x.log" or "x.log, run 2 (line 40)"
    collective: str | None  # simcore's label, or "sendrecv" and the like; None if unsettled
    gpus: int | None  # ranks of the communicator; None if unsettled
    sizes: tuple[int, ...]  # nccl-tests' size column: complete rows only, size 0 included
    times_us: tuple[float, ...]  # out-of-place; in-place only where there is no other
    system: str | None = None  # a table's `system` column
    origin: str | None = None  # and its `source_id`
    hosts: int | None = None  # a lower bound if the log lists only some of the ranks
    device: str | None = None
    dtype: str | None = None
    gpus_per_thread: int = 1  # nccl-tests' -g
    network: str | None = None  # evidence that data crossed a network, quoted briefly
    algorithm: str | None = None  # NCCL_ALGO or the like, in lower case
    candidates: tuple[str, ...] = ()  # what the collective may be, where it is unsettled
    flaws: tuple[str, ...] = ()  # why the times must not be trusted, a clause each
    warnings: tuple[CodedWarning, ...] = ()  # worth saying, but not disqualifying


def bus_factor(collective: str, ranks: int) -> float:
    """Bus over algorithm bandwidth: the share of the size that the busiest link must carry."""
    if collective in ("broadcast", "reduce", "sendrecv"):
        return 1.0
    return (2 if collective == "all_reduce" else 1) * (ranks - 1) / ranks

"""Why no layout fits, and the fewest GPUs on which one would."""

from contextlib import suppress
from dataclasses import replace

from simcore.analysis.planning.space import Space
from simcore.errors import InputError, NoLayoutError, option
from simcore.limits import MAX_RANKS
from simcore.units import counted, format_size
from simcore.workloads.llm.memory import fullest, memory_bytes


def refuse_overfull(space: Space) -> None:
    """Raises `NoLayoutError` unless some layout fits."""
    if _fits(space):
        return
    leanest = min(map(fullest, space.leanest_jobs()), key=lambda parts: sum(parts.values()))
    needed = sum(leanest.values())
    parts = ", ".join(f"{name} {format_size(size)}" for name, size in leanest.items())
    fix = f"No number of GPUs would do. Fix fewer options, or lower {option('seq_len')}."
    if gpus := _fewest_gpus(space):
        fix = f"The fewest GPUs that would do are {gpus:,}: use {option('gpus', gpus)}."
    raise NoLayoutError(
        f"No layout of {space.model.name} fits in the HBM of {counted(space.gpus, 'GPU')}. The "
        f"leanest needs {format_size(needed)} a GPU ({parts}) and has "
        f"{format_size(space.hbm_bytes)}, so it is {format_size(needed - space.hbm_bytes)} short.",
        fix,
    )


def _fits(space: Space) -> bool:
    def holds(parts: dict[str, int]) -> bool:
        return sum(parts.values()) <= space.hbm_bytes

    return any(holds(memory_bytes(job, 0)) and holds(fullest(job)) for job in space.leanest_jobs())


def _fewest_gpus(space: Space) -> int | None:
    """A part of a node, or whole ones. Doubling first shows how far it is worth counting."""

    def does(gpus: int) -> bool:
        with suppress(InputError):
            return _fits(replace(space, gpus=gpus))
        return False

    powers = range(MAX_RANKS.bit_length())
    doubled = sorted({first << power for first in (1, space.gpus) for power in powers})
    if enough := next((n for n in doubled if space.gpus < n <= MAX_RANKS and does(n)), None):
        node = space.pod.node.gpu_count
        counts = (n for n in range(space.gpus + 1, enough) if n < node or n % node == 0)
        return next(filter(does, counts), enough)
    return None

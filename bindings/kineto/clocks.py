"""Sets the hosts' clocks by one another: a collective ends on all its ranks at about one time."""

from collections import deque
from typing import NamedTuple

from simcore.bindings.kineto.groups import Group

_TOLERANCE_NS = 100_000


class ClockSample(NamedTuple):
    """When one rank saw the first collective of a group run."""

    start: int
    end: int


def clock_errors(samples: list[dict[Group, ClockSample]]) -> list[int]:
    """How far each rank's clock is ahead. It is trusted unless the ends are too far apart."""
    errors: dict[int, int] = {}
    unused = {group for by_group in samples for group in by_group}
    for origin in range(len(samples)):
        settled = deque([] if origin in errors else [origin])
        errors.setdefault(origin, 0)
        while settled:
            rank = settled.popleft()
            for group in [group for group in samples[rank] if group in unused]:
                unused.remove(group)
                start, end = (time - errors[rank] for time in samples[rank][group])
                for peer in (p for p in group.members if p not in errors and p < len(samples)):
                    sample = samples[peer][group]
                    plausible = min(end - start, sample.end - sample.start) + _TOLERANCE_NS
                    errors[peer] = sample.end - end if abs(sample.end - end) > plausible else 0
                    settled.append(peer)
    return [errors[rank] for rank in range(len(samples))]

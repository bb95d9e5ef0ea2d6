"""Finds where a host waited for the GPU without a call that says so.

It may poll an event, or spin on memory that a kernel writes, as DeepEP does. Either shows as a
silence, with no operator and no other call, that ends when work on the GPU does.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from simcore.bindings.kineto.events import NCCL, Call, Profile, Work

POLL = "(waiting for the GPU)"

_SILENCE_NS = 200_000
_PROMPT_NS = 20_000  # from the end of the work to the host's next step
_FLAG_NS = 100_000  # a kernel that signals its host may go on for so long, or be answered so late
_LEAST_QUERIES = 3
_END = attrgetter("end")


def hidden_waits(profile: Profile) -> Iterator[tuple[Call, Work]]:
    """Each wait as if it had been a call, and the work that ended it."""
    launchers = {work.launch.thread for work in profile.work if work.launch}
    calls = [call for call in profile.calls if call.thread in launchers]
    queries = [call.start for call in calls if call.name.endswith("Query")]
    calls = [call for call in calls if not call.name.endswith("Query")]
    if not calls:
        return
    marks = [np.asarray(profile.operator_starts[thread], np.int64) for thread in launchers]
    start = np.concatenate([[call.start for call in calls], *marks])
    end = np.concatenate([[call.end for call in calls], *marks])
    order = np.argsort(start, kind="stable")
    start, end = start[order][1:], np.maximum.accumulate(end[order])[:-1]
    silent = start - end >= _SILENCE_NS
    by_end = sorted(profile.work, key=_END)
    following = _following(profile)
    for since, until in zip(end[silent].tolist(), start[silent].tolist(), strict=True):
        polls = queries[bisect_left(queries, since) : bisect_right(queries, until)]
        polled = len(polls) >= _LEAST_QUERIES and 2 * (polls[-2] - polls[0]) > polls[-1] - since
        earliest = polls[-2] if polled else until - _FLAG_NS
        near = slice(*(bisect_right(by_end, at, key=_END) for at in (earliest, until + _FLAG_NS)))
        for work in reversed(by_end[near]):
            drains = following.get(id(work), until) >= until
            signals = work.communicates and work.kind is not NCCL
            if work.issued <= since and (
                (polled and work.end <= polls[-1] + _PROMPT_NS)
                or (drains and (signals or until - _PROMPT_NS <= work.end <= until))
            ):
                thread = work.launch.thread if work.launch else calls[0].thread
                yield Call(POLL, thread, since + 1, max(until, work.end)), work
                break


def _following(profile: Profile) -> dict[int, int]:
    """When the next work on its stream was issued."""
    issued, last = {}, dict[str, Work]()
    for work in profile.work:
        if work.stream in last:
            issued[id(last[work.stream])] = work.issued
        last[work.stream] = work
    return issued

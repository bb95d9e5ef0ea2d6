"""The figures of each job of a run that has several."""

from typing import TYPE_CHECKING, Any

import numpy as np

from simcore.model.arrays import Ints
from simcore.model.mapping import Mapping
from simcore.model.workload import Workload
from simcore.results.rank_timings import Timeline

if TYPE_CHECKING:
    from simcore.results.links import Links


def job_records(
    workload: Workload,
    mapping: Mapping,
    timeline: Timeline,
    alone_ps: Ints | None,
    links: "Links | None",
) -> list[dict[str, Any]]:
    """A job's time is that of the iterations that it finished both here and alone."""
    assert alone_ps is not None
    records = []
    for index, (job, ranks) in enumerate(zip(workload.jobs, workload.job_ranks, strict=True)):
        ends_ps = timeline.of_ranks(ranks).finished_ps()
        compared, time_alone_ps = alone_ps[index].tolist()
        time_ps = int(ends_ps[-1]) - job.start_ps if len(ends_ps) else None
        tokens = None if job.tokens is None else job.tokens * len(ends_ps)
        slowdown = None
        if time_alone_ps:
            slowdown = (int(ends_ps[compared - 1]) - job.start_ps) / time_alone_ps
        records.append(
            {
                "name": job.name,
                "gpus": [mapping.gpus[rank] for rank in ranks.tolist()],
                "start_us": job.start_ps / 1e6,
                "end_us": None if time_ps is None else (job.start_ps + time_ps) / 1e6,
                "sim_time_us": None if time_ps is None else time_ps / 1e6,
                "iterations": len(ends_ps),
                "tokens_per_sec": tokens * 10**12 / time_ps if tokens and time_ps else None,
                "alone_us": time_ps / 1e6 / slowdown if time_ps and slowdown else None,
                "slowdown": slowdown,
                "bytes_moved": int(timeline.traffic["received_bytes"][ranks].sum()),
                "link_bytes": _link_bytes(links, index) if links else None,
            }
        )
    return records


def _link_bytes(links: "Links", job: int) -> dict[str, int]:
    """Links that run side by side count together."""
    sizes: dict[str, int] = {}
    for link in np.flatnonzero(links.job_bytes[job]).tolist():
        name = links.name_of(link)
        sizes[name] = sizes.get(name, 0) + int(links.job_bytes[job, link])
    return sizes

"""The transfers that a run with `flows` recorded."""

from typing import Any

import numpy as np

from simcore.model.arrays import members, pieces_of
from simcore.model.mapping import Mapping
from simcore.model.workload import Workload
from simcore.results.link_recording import LinkRecording


def flow_records(
    links: LinkRecording | None, workload: Workload, mapping: Mapping
) -> list[dict[str, Any]]:
    """A `route` names the first of each set of alike links; transfers share its list."""
    if links is None or not len(flows := links.flows):
        return []
    label = {
        int(links.part_of[real[0]]): " → ".join(links.names[node] for node in links.ends[real[0]])
        for real in members(links.part_of)
        if len(real)
    }
    routes = [
        [label[link] for link in route.tolist() if link in label]
        for route in pieces_of(links.route_links, links.route_bounds)
    ]
    rank = ranks_of(links, mapping)
    job_names = [job.name for job in workload.jobs for _ in job.gpus]
    columns = {
        "job": [job_names[each] if job_names else None for each in rank.tolist()],
        "op": [
            workload.names[name] for name in workload.column("name", rank, flows["op"]).tolist()
        ],
        **{key: flows[key].tolist() for key in ("iteration", "source", "target", "bytes")},
        **{f"{key}_us": (flows[f"{key}_ps"] / 1e6).tolist() for key in ("start", "end", "wait")},
        "waited_at": [label.get(link) for link in flows["waited_at"].tolist()],
        "route": [routes[route] for route in flows["route"].tolist()],
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def ranks_of(links: LinkRecording, mapping: Mapping) -> np.typing.NDArray[np.int32]:
    """The rank that sent each flow."""
    rank_on = np.zeros(len(links.readers), np.int32)
    rank_on[list(mapping.gpus)] = np.arange(len(mapping.gpus))
    return np.asarray(rank_on[links.flows["source"]])

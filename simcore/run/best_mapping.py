"""The mapping optimiser: partition the traffic in several ways, and let simulation choose."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial

import numpy as np
from numpy.typing import NDArray

from simcore.compile.boundaries import Sites, sites_of
from simcore.compile.partitioning import grown, hop_bytes, refined
from simcore.compile.traffic_graph import traffic_graphs
from simcore.errors import LimitError, option
from simcore.limits import MAX_MAPPED_RANKS
from simcore.machine import usable_cores
from simcore.model.arrays import Ints, members
from simcore.model.mapping import Mapping
from simcore.model.pod import Pod
from simcore.model.workload import Workload
from simcore.results.result import Result
from simcore.run.executor import Progress

_MOST_TRIED, _EFFORT_S, _TICK_S = 4, 4.0, 0.2
_BOOSTS = (4, 64)  # of a lighter kind of traffic, which may matter more since it blocks


Runner = Callable[[Mapping, Progress], Result | None]


def try_mappings(
    pod: Pod, workload: Workload, run: Runner, run_s: float, progress: Progress | None = None
) -> list[Result]:
    """Of `linear`, and then of the others that were simulated. Empty if none can differ from it.

    `run_s` is the forecast of one run: the longer they are, the fewer are tried. The engine lets go
    of the interpreter, so threads run them side by side.
    """
    most = min(max(int(_EFFORT_S / max(run_s, 1e-3)), 1), _MOST_TRIED)
    if not (others := _candidates(pod, workload)[:most]):
        return []
    mappings, stopped = [Mapping(range(workload.ranks)), *others], threading.Event()
    done = [0.0] * len(mappings)

    def note(index: int, fraction: float, _: float) -> None:
        done[index] = fraction
        if stopped.is_set():
            raise CancelledError

    with ThreadPoolExecutor(min(usable_cores(), 2)) as threads:
        try:
            runs = [
                threads.submit(copy_context().run, run, mapping, partial(note, index))
                for index, mapping in enumerate(mappings)
            ]
            while wait(runs, _TICK_S).not_done:
                if progress:
                    progress(sum(done) / len(done), 0)
            return [result for each in runs if (result := each.result())]
        finally:
            stopped.set()


def _candidates(pod: Pod, workload: Workload) -> list[Mapping]:
    """Without those that another beats in every kind of traffic and in GPUs with faults."""
    sites, ranks = sites_of(pod), workload.ranks
    faulty = np.isin(np.arange(pod.gpu_total), [f.gpu for f in pod.faults if f.gpu is not None])
    if not sites.distance.any() and not faulty[:ranks].any():
        return []
    if ranks > MAX_MAPPED_RANKS:
        raise LimitError(
            f"{workload.name} has {ranks:,} ranks, and mappings are searched for up to "
            f"{MAX_MAPPED_RANKS:,}.",
            f"Use {option('mapping', 'linear')}, or a mapping file.",
        )
    graphs = traffic_graphs(workload) or [np.zeros((ranks, ranks), np.int64)]

    def costs(gpus: Ints) -> tuple[int, ...]:
        cuts = (hop_bytes(graph, sites.distance, sites.of_gpu[gpus]) for graph in graphs)
        return *cuts, int(faulty[gpus].sum())

    linear, found = costs(np.arange(ranks)), dict[tuple[int, ...], Ints]()
    for gpus in _placements(sites, graphs, faulty):
        found.setdefault(costs(gpus), gpus)

    def is_beaten(cost: tuple[int, ...]) -> bool:
        rivals = (linear, *(other for other in found if other != cost))
        return any(all(a <= b for a, b in zip(other, cost, strict=True)) for other in rivals)

    kept = sorted((cost for cost in found if not is_beaten(cost)), key=lambda c: (c[-1], sum(c)))
    return [Mapping(found[cost].tolist()) for cost in kept]


def _placements(sites: Sites, graphs: list[Ints], faulty: NDArray[np.bool_]) -> Iterator[Ints]:
    whole, ranks = np.sum(graphs, axis=0), len(graphs[0])
    for gpus in _choices_of_gpus(sites, faulty, ranks):
        places = sites.of_gpu[gpus]
        starts = [places, grown(whole, sites.distance, places)]
        found = [refined(whole, sites.distance, start) for start in starts]
        for weights in (whole + (boost - 1) * each for each in graphs[1:] for boost in _BOOSTS):
            found.append(refined(weights, sites.distance, grown(weights, sites.distance, places)))
        for site_of in (*found, *starts):
            placed = np.empty(ranks, np.int64)
            placed[np.argsort(site_of, kind="stable")] = gpus[np.argsort(places, kind="stable")]
            yield placed


def _choices_of_gpus(sites: Sites, faulty: NDArray[np.bool_], ranks: int) -> Iterator[Ints]:
    """The first sound GPUs; and as many of each of the fewest sites, which keeps groups whole."""
    sound_first = np.argsort(faulty, kind="stable")
    yield (first := np.sort(sound_first[:ranks]))
    of_site = [sound_first[places] for places in members(sites.of_gpu[sound_first])]
    fewest = len(np.unique(sites.of_gpu[first]))
    for count in range(fewest, min(2 * fewest, len(of_site)) + 1):
        if ranks % count == 0 and all(len(gpus) * count >= ranks for gpus in of_site[:count]):
            even = np.sort(np.concatenate([gpus[: ranks // count] for gpus in of_site[:count]]))
            if not np.array_equal(even, first):
                yield even
            return

"""A pod's graph with its faults and its routes, worked out once for all who ask."""

from functools import cached_property, lru_cache

import numpy as np

from simcore.errors import LimitError
from simcore.limits import MAX_ROUTING_CELLS
from simcore.model.arrays import Ints
from simcore.model.pod import Pod
from simcore.topology.folding import fold_graph
from simcore.topology.graph import Graph, build_graph
from simcore.topology.outages import Epoch, Outage, epochs_of, outages_of
from simcore.topology.routes import Routes, routes_over


class Wiring:
    def __init__(self, name: str, graph: Graph, outages: list[Outage], of_real: Ints) -> None:
        self._name, self.graph, self.outages = name, graph, outages
        self.of_real = of_real  # for each real link, the one here that it is part of

    @cached_property
    def folded(self) -> "Wiring":
        graph, wide = fold_graph(self.graph, self.outages)
        outages = [each._replace(links=np.unique(wide[each.links])) for each in self.outages]
        return Wiring(self._name, graph, outages, wide)

    @cached_property
    def paths_of_a_route(self) -> int:
        """Roughly: a GPU's ports, times the most ways in which a switch leads to alike others."""
        links, gpus = self.folded.graph.links, self.graph.gpus
        if self.graph.links["width"].max() > 1:  # folded already
            return 1
        ports, trunks = links["source"] < gpus, links["target"] >= gpus
        return int(links["fan"][ports].max() * links["fan"][trunks & ~ports].max(initial=1))

    @cached_property
    def epochs(self) -> list[tuple[Epoch, Routes]]:
        """Those in which the same links are up share their routes. Raises `LimitError`."""
        epochs = list(epochs_of(self.graph, self.outages))
        ups = [np.packbits(epoch.Bps > 0).tobytes() for epoch in epochs]
        cases = dict(zip(ups, epochs, strict=True))
        if len(cases) * self.graph.gpus * len(self.graph.links) > MAX_ROUTING_CELLS:
            raise LimitError(
                f"{self._name}: {len(cases):,} sets of routes to {self.graph.gpus:,} GPUs over "
                f"{len(self.graph.links):,} links are too many: the product may be "
                f"{MAX_ROUTING_CELLS:,}.",
                "Make the pod smaller, or take links down at fewer different times.",
            )
        routes = {up: routes_over(self.graph, epoch.Bps > 0) for up, epoch in cases.items()}
        return [(epoch, routes[up]) for epoch, up in zip(epochs, ups, strict=True)]


@lru_cache(maxsize=4)
def wiring_of(pod: Pod) -> Wiring:
    """Of a pod with a fabric, whose values are in range. Raises `LimitError`."""
    assert pod.fabric
    graph = build_graph(pod, pod.fabric)
    return Wiring(pod.name, graph, outages_of(pod, graph), np.arange(len(graph.links)))

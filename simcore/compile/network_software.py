"""What a runtime makes of a collective between pods: NCCL's algorithms, and what each one costs.

The engine carries an algorithm's bytes, in a table of few transfers. The hops that this table
leaves out are waited for on entering. As in `software.py`, every operation is correctly rounded,
and parameters and sizes may be arrays.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.hierarchy import Layout, condensed, hierarchical
from simcore.compile.domain_layout import DomainLayouts
from simcore.compile.software import Floats, Method, Real, Software
from simcore.model.arrays import Ints, distinct, members
from simcore.model.fold import Fold
from simcore.model.operations import NONE, Algorithm, OpType, Protocol
from simcore.model.pod import Pod
from simcore.model.scale_out import TRANSPORTS

_US = 1e6
_ALL_REDUCE = (OpType.ALL_REDUCE, OpType.BARRIER)
_CHAINS = (OpType.BROADCAST, OpType.REDUCE)
_PAYLOAD = {Protocol.LL: 1 / 2, Protocol.LL128: 120 / 128, Protocol.SIMPLE: 1.0}  # less the flags
_PAT_EFFICIENCY = 0.75  # of a ring's rate, as NCCL plans with
_FULL_CHUNKS_B = 2.0**26  # for each level of a tree: from about this size its chunks stop growing
_ESTIMATE_ERROR = 1.005  # the most by which the engine exceeds `Software.estimate_ps`


class Shape(NamedTuple):
    """What the time of a collective needs to know of its layout."""

    kind: OpType
    ranks: int
    pods: int
    most: int  # ranks in one pod
    fewest: int
    busiest_nic: float
    across_switches: bool = False  # whether a pod's ranks hang on different ones

    @classmethod
    def of(cls, layout: Layout) -> "Shape":
        sizes = np.bincount(layout.domains).tolist()
        return cls(layout.kind, sum(sizes), len(sizes), max(sizes), min(sizes), layout.busiest_nic)

    @property
    def depth(self) -> int:
        """Of a binary tree over the pods."""
        return (self.pods - 1).bit_length()


class Plan(NamedTuple):
    """One algorithm in one protocol. Loads are in buffers."""

    method: Method  # with its efficiencies, and what a rank pays once
    between: Fraction  # what a pod sends to the others
    inside: Callable[[int], Fraction]  # what each rank sends over its links, in a pod of so many
    latency_ps: Real  # of all the hops that follow one another
    tree_fill_ps: Real = 0.0  # beyond the method's


class NetworkSoftware:
    """A runtime on a pod's network. `values` stand in for those of its `scale_out`."""

    def __init__(
        self, pod: Pod, software: Software, values: Mapping[str, Any] | None = None
    ) -> None:
        assert pod.scale_out
        self.software, switch = software, pod.switch
        links_per_port = 1 if switch.breakout is False else switch.per_port_lanes // pod.link.lanes
        self._largest_pod = switch.radix * max(links_per_port, 1)
        if software.hardware.is_mesh:
            self._largest_pod = software.hardware.ports + 1
        self.values = values = pod.scale_out.resolved() | dict(values or {})
        self._transport = transport = TRANSPORTS[values["transport"]]
        nics = max((values["nics"] or 0) / pod.node.gpu_count, 1)
        nic_GBps = values["nic_gbps"] / 8 * nics * values["efficiency"]
        self.nic_ps = 1e3 / np.minimum(nic_GBps, values["pcie_GBps"] / transport.pcie_crossings)
        pcie_ps = 2e3 * values["pcie_delay_ns"] * transport.pcie_crossings
        self._wire_ps = pcie_ps + software.hardware.read_latency_ps + values["latency_us"] * _US
        self.acknowledged_ps = self._wire_ps + values["latency_us"] * _US
        self._link_ps = software.hardware.step_ps(pull=software.pull)

    def reselect(
        self,
        fold: Fold,
        domains: DomainLayouts,
        across_switches: NDArray[np.bool_],
        methods: list[Method],
        method_of: Ints,
    ) -> DomainLayouts:
        """Gives new methods to the matches that cross the network as NCCL's do.

        Those methods build whole tables, so their matches have no layout in what is returned.
        """
        crossing, layout = np.flatnonzero(domains.crosses), domains.layout.copy()
        rank, op = (column[crossing] for column in fold.matching.first_participants)
        requests, size = (fold.workload.column(key, rank, op) for key in ("algorithm", "bytes"))
        size = size * (fold.matching.type[crossing] != OpType.BARRIER.value)
        local = np.where(layout[crossing] == NONE, method_of[crossing], NONE)
        cases, case_of = distinct(
            layout[crossing], requests, local, domains.remote[crossing], across_switches[crossing]
        )
        for case, chosen in zip(cases, members(case_of), strict=True):
            index, request, method, remote, apart = case
            matches = crossing[chosen]
            if index == NONE:
                method_of[matches] = len(methods)
                methods.append(self.between_peers(methods[method], remote))
                continue
            shape = Shape.of(domains.layouts[index])._replace(across_switches=bool(apart))
            requested = Algorithm(request)
            if plans := self.plans(shape, requested):
                sizes, size_of = np.unique(size[chosen] * 1.0, return_inverse=True)
                times_ps = [self.time_ps(plan, shape, sizes) for plan in plans]
                used, best = np.unique(np.argmin(times_ps, axis=0), return_inverse=True)
                method_of[matches], layout[matches] = len(methods) + best[size_of], NONE
                placed = domains.layouts[index], shape, requested
                methods += [self._method(plans[i], *placed) for i in used]
        return domains._replace(layout=layout)

    def between_peers(self, method: Method, remote: int) -> Method:
        """Sends and receives, of which the proxy serves each remote peer's in turn.

        In a user's own algorithm every step waits for the proxy.
        """
        values = self.values
        if method.algorithm == Algorithm.CUSTOM and method.protocol in _PAYLOAD:
            step_ps = method.step_ps + values["proxy_us"] * _US
            return replace(method, step_ps=step_ps, nic_efficiency=_PAYLOAD[method.protocol])
        if method.protocol != Protocol.P2P:
            return method
        launch_ps = method.launch_ps + values["proxy_us"] * remote * _US
        return replace(method, launch_ps=launch_ps, nic_efficiency=values["p2p_efficiency"])

    def plans(self, shape: Shape, requested: Algorithm) -> list[Plan]:
        """What is open to a collective; nothing if NCCL has no such algorithm for it."""
        auto, reduces = requested == Algorithm.AUTO, shape.kind in _ALL_REDUCE
        switch = auto and self.software.hardware.reduction and shape.fewest > 1
        switch &= not shape.across_switches
        plans: list[Plan] = []
        if auto or requested == Algorithm.RING:
            plans += self._rings(shape)
        if reduces and (auto or requested == Algorithm.TREE):
            plans += self._trees(shape, paired=auto and shape.pods == 2)
        if reduces and (switch or requested == Algorithm.SWITCH):
            plans.append(self._switch_tree(shape))
        if auto and shape.most == 1 and not reduces and shape.kind not in _CHAINS:
            plans.append(self._pat(shape))
        return plans

    def time_ps(self, plan: Plan, shape: Shape, size: Floats) -> Floats:
        """Of a collective that has the pods to itself, before `floor_ps`."""
        method, streaming_ps = plan.method, np.maximum(*self._streaming_ps(plan, shape, size))
        once_ps = method.launch_ps + size * method.copy_ps
        full = _FULL_CHUNKS_B * shape.depth
        fill_ps = method.fill_ps + plan.tree_fill_ps * (full / (full + size))
        time_ps = once_ps + np.sqrt(fill_ps * streaming_ps) + plan.latency_ps + streaming_ps
        return np.asarray(np.maximum(time_ps, once_ps + self._table_ps(plan, shape, size)))

    def floor_ps(self, shape: Shape, requested: Algorithm, size: Floats) -> Floats:
        """The time in one pod, of as many of the ranks as its switches have ports for, and a hop.

        NCCL builds trees only across a network, so without this a network could beat the links.
        """
        alike = Algorithm.AUTO if requested == Algorithm.TREE else requested
        ranks, apart = min(shape.ranks, self._largest_pod), shape.across_switches
        options = self.software.methods(shape.kind, ranks, alike, across_switches=apart)
        inside_ps = np.min([self.software.estimate_ps(option, size) for option in options], axis=0)
        return np.asarray(inside_ps * _ESTIMATE_ERROR + self._wire_ps)

    def _rings(self, shape: Shape) -> Iterator[Plan]:
        """Each NIC is a link in a ring through all the ranks."""
        laps, chain = 2 if shape.kind in _ALL_REDUCE else 1, shape.kind in _CHAINS
        steps = laps * (shape.ranks - 1)
        hops = shape.pods - 1 if chain else min(laps * shape.pods, steps)
        load = Fraction(1) if chain else Fraction(steps, shape.ranks)
        for base in self._protocols(shape):
            step_ps = self._link_ps + base.step_ps
            if base.protocol != Protocol.LL and not chain:
                step_ps = step_ps + self.values["ring_step_us"] * _US
            latency_ps = (steps - hops) * step_ps + hops * np.maximum(self._hop_ps(base), step_ps)
            method = replace(base, fill_ps=base.fill_ps / steps)
            if chain:  # its table has a chain through each pod
                method = self._slowed(method, 1, 1.0)
                yield Plan(method, load, lambda m: Fraction(m > 1), latency_ps)
            else:
                method = self._slowed(method, _on_links(1, max(shape.most, 2)), 1.0)
                yield Plan(method, load, partial(_on_links, load), latency_ps)

    def _trees(self, shape: Shape, *, paired: bool) -> Iterator[Plan]:
        """Up a chain in each pod and two binary trees between them, and down again."""
        values = self.values
        nic_efficiency = values["tree_efficiency"] * (values["pair_efficiency"] if paired else 1)
        fill_ps = values["tree_fill_us"] * _US * 2 * shape.depth
        for base in self._protocols(shape):
            chain_ps = (shape.most - 1) * (self._link_ps + base.step_ps)
            latency_ps = 2 * (chain_ps + shape.depth * self._hop_ps(base))
            method = replace(base, algorithm=Algorithm.TREE, fill_ps=0.0)
            method = self._slowed(method, _on_links(1, max(shape.most, 2)), nic_efficiency)
            yield Plan(method, _tree_load(shape), partial(_on_links, 2), latency_ps, fill_ps)

    def _switch_tree(self, shape: Shape) -> Plan:
        """NVLS: the switches reduce in each pod, and the same trees join the pods."""
        (base,) = self.software.methods(shape.kind, max(shape.most, 2), Algorithm.SWITCH)
        simple = self._protocols(shape)[-1]
        fill_ps = self.values["tree_fill_us"] * _US * 2 * shape.depth
        method = replace(base, fill_ps=base.fill_ps / 2)  # as in one pod, where it has two steps
        method = self._slowed(method, 1, self.values["tree_efficiency"])
        latency_ps = 2 * (self._link_ps + shape.depth * self._hop_ps(simple))
        return Plan(method, _tree_load(shape), _through_switch, latency_ps, fill_ps)

    def _pat(self, shape: Shape) -> Plan:
        """Parallel aggregated trees: few hops in a row, but each rank's block is a step of work."""
        base, steps = self._protocols(shape)[-1], shape.ranks - 1
        method = replace(base, algorithm=Algorithm.HALVING_DOUBLING, fill_ps=base.fill_ps / steps)
        method = self._slowed(method, 1, _PAT_EFFICIENCY)
        latency_ps = steps * base.step_ps + shape.depth * self._hop_ps(base)
        return Plan(method, Fraction(steps, shape.ranks), partial(_on_links, 0), latency_ps)

    def _protocols(self, shape: Shape) -> list[Method]:
        """A ring inside a pod, in each protocol that the network can carry. Simple is the last."""
        methods = self.software.methods(shape.kind, shape.ranks, Algorithm.RING)
        return methods if self._transport.in_order else methods[-1:]

    def _hop_ps(self, base: Method) -> Real:
        return np.asarray(self._wire_ps + base.step_ps + self.values["proxy_us"] * _US)

    def _slowed(self, method: Method, on_links: Fraction | int, nic_efficiency: Real) -> Method:
        """A GPU's cores move every byte, so what a NIC takes off the links gains no time there."""
        return replace(
            method,
            efficiency=method.efficiency * self.values["link_efficiency"] * float(on_links),
            nic_efficiency=nic_efficiency * _PAYLOAD[method.protocol],
        )

    def _streaming_ps(self, plan: Plan, shape: Shape, size: Floats) -> tuple[Floats, Floats]:
        """Through the busiest NIC, and over the busiest links."""
        method = plan.method
        nic_ps = float(plan.between) * shape.busiest_nic * self.nic_ps / method.nic_efficiency
        inside = max(plan.inside(shape.most), plan.inside(shape.fewest))
        byte_ps = self.software.byte_ps(method, 1 if shape.kind in _CHAINS else shape.most - 1)
        return size * nic_ps, size * (float(inside) * byte_ps)

    def _table_ps(self, plan: Plan, shape: Shape, size: Floats) -> Floats:
        """The least that the engine takes for the table."""
        nic_ps, links_ps = self._streaming_ps(plan, shape, size)
        acknowledged, passed_on, steps = shape.depth - 1, 0, (shape.fewest - 1).bit_length()
        if shape.kind in _CHAINS:  # only its first and last hop wait for an acknowledgement
            acknowledged, passed_on, steps = (
                shape.pods > 2,
                max(shape.pods - 3, 0),
                shape.fewest - 1,
            )
        first_ps = np.maximum(nic_ps + self.acknowledged_ps, links_ps)
        hops_ps = acknowledged * self.acknowledged_ps + passed_on * self._wire_ps
        time_ps = first_ps + hops_ps + steps * self._link_ps
        if shape.kind in _CHAINS and shape.fewest < shape.most:  # all these may overlap
            alone_ps = np.maximum(first_ps, links_ps + (shape.most - 1) * self._link_ps)
            widest_ps = nic_ps * shape.fewest / shape.most + self.acknowledged_ps
            time_ps = np.maximum(alone_ps, time_ps - first_ps + np.maximum(widest_ps, links_ps))
        return np.asarray(time_ps)

    def _method(self, plan: Plan, layout: Layout, shape: Shape, requested: Algorithm) -> Method:
        def start_delay_ps(size: Floats) -> Floats:
            floor_ps = self.floor_ps(shape, requested, size)
            time_ps = np.maximum(self.time_ps(plan, shape, size), floor_ps)
            return time_ps - self._table_ps(plan, shape, size)

        table = (
            hierarchical(plan.method.build, layout)
            if shape.kind in _CHAINS
            else condensed(
                layout.domains, plan.between, plan.inside, self.software.hardware.is_mesh
            )
        )
        return replace(
            plan.method, build=lambda _: table, step_ps=0.0, start_delay_ps=start_delay_ps
        )


def _on_links(load: Fraction | int, ranks: int) -> Fraction:
    """Of each rank's load: the ranks of a pod take turns to send it through their NICs."""
    return load * Fraction(ranks - 1, ranks)


def _through_switch(ranks: int) -> Fraction:
    return Fraction(ranks + 1, ranks) * (ranks > 1)


def _tree_load(shape: Shape) -> Fraction:
    """Half of the buffer goes to each neighbour in either tree. The busiest pod has up to four."""
    return Fraction(min(shape.pods, 4), 2)

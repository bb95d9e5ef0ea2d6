"""Selects the way of each `dispatch` and `combine`, by where its group lies in the pod."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simcore.collectives.experts import every_copy, one_copy
from simcore.collectives.table import StepTable
from simcore.compile.hardware import Hardware
from simcore.compile.network import Network
from simcore.compile.software import Floats, Method, Software
from simcore.machine import require_memory
from simcore.model.arrays import Ints, distinct, members
from simcore.model.fold import Fold
from simcore.model.operations import NONE, Algorithm, Protocol

_ROW_BYTES = 300  # at the peak of making rank schedules of a table


class Dispatchers(NamedTuple):
    hardware: Hardware
    software: Software | None
    network: Network | None
    pull: bool

    def select(
        self, fold: Fold, domain: Ints | None, matches: Ints
    ) -> Iterator[tuple[Method, Ints]]:
        """Each method in use, with those of `matches` for which it is estimated fastest."""
        workload, groups = fold.workload, fold.whole.groups
        firsts = [column[matches] for column in fold.matching.first_participants]
        algorithms, choices, matrices, size = (
            workload.column(key, *firsts) for key in ("algorithm", "tag", "matrix", "bytes")
        )
        used, group_of = np.unique(fold.partners[matches], return_inverse=True)
        known: dict[tuple[int, ...], int] = {}
        layout_of = np.array(
            [known.setdefault(_layout(groups[g], domain), len(known)) for g in used.tolist()]
        )
        layouts = list(known)
        cases, case_of = distinct(layout_of[group_of], algorithms, np.maximum(choices, 1), matrices)
        for (layout, code, k, matrix), chosen in zip(cases, members(case_of), strict=True):
            algorithm, domains = Algorithm(code), np.array(layouts[layout])
            if (counts := np.bincount(domains)).size > 1:
                rows = 2 * len(domains) * int(len(counts) + counts.max())
                subject = f"{workload.name}: the {rows:,} transfers of one {algorithm.label}"
                require_memory(rows * _ROW_BYTES, subject, "Use smaller groups")
            routing = None if matrix == NONE else workload.matrices[matrix]
            ways = self.ways(algorithm, domains, k, routing)
            buffer = size[chosen] * 1.0 if routing is None else np.ones(len(chosen))
            best = np.argmin([self.estimate_ps(way, domains, buffer) for way in ways], axis=0)
            for index in np.flatnonzero(np.bincount(best)).tolist():
                yield ways[index], matches[chosen[best == index]]

    def ways(
        self, algorithm: Algorithm, domains: Ints, choices: int, matrix: Ints | None = None
    ) -> list[Method]:
        """That of low latency, and that of high throughput."""
        ranks, back = len(domains), algorithm == Algorithm.COMBINE
        routing = matrix.T if back and matrix is not None else matrix
        plans = (
            every_copy(ranks, routing, back=back),
            one_copy(domains, choices, routing, back=back),
        )
        return [
            self._method(plan, algorithm, protocol, crosses=bool(domains.any()))
            for plan, protocol in zip(plans, (Protocol.LL, Protocol.SIMPLE), strict=True)
        ]

    def _method(
        self, plan: StepTable, algorithm: Algorithm, protocol: Protocol, *, crosses: bool
    ) -> Method:
        if self.software is None or plan.ranks == 1:
            return Method(lambda _: plan, plan.ranks, algorithm)
        values = self.software.values
        # For high throughput, the counts of tokens cross the network before the tokens do.
        way, trips = ("dispatch_ll", 1) if protocol == Protocol.LL else ("dispatch", 2)
        launch_us = values[f"{way}_launch_us"] + crosses * trips * values["dispatch_nic_us"]
        return Method(
            lambda _: plan,
            plan.ranks,
            algorithm,
            protocol,
            values[f"{way}_efficiency"],
            launch_ps=launch_us * 1e6,
        )

    def estimate_ps(self, way: Method, domains: Ints, size: Floats) -> Floats:
        """The launch, the steps' latencies, and the time of the busiest GPU or NIC."""
        plan, hardware, network = way.build(way.ranks), self.hardware, self.network
        inside, between = (blocks / plan.parts for blocks in _busiest(plan, domains))
        wire_ps = float(hardware.wire_ps / hardware.ports_to(way.peers)) / way.efficiency
        byte_ps = inside * np.maximum(wire_ps, float(hardware.memory_ps)) / hardware.line_bytes
        latency_ps = hardware.step_ps(pull=self.pull) * plan.steps
        if network and domains.any():
            sharing = len(network.nic) / (int(network.nic[-1]) + 1)
            nic_Bps = min(network.nic_Bps, network.pcie_Bps)
            byte_ps = np.maximum(byte_ps, between * sharing * 1e12 / nic_Bps)
            latency_ps += 2 * (network.latency_ps + network.pcie_ps)
        return np.asarray(way.launch_ps + latency_ps + size * byte_ps)


def _layout(group: Ints, domain: Ints | None) -> tuple[int, ...]:
    """Each member's domain, numbered as they first appear."""
    if domain is None:
        return (0,) * len(group)
    labels: dict[int, int] = {}
    return tuple(labels.setdefault(d, len(labels)) for d in domain[group].tolist())


def _busiest(plan: StepTable, domains: Ints) -> tuple[float, float]:
    """The most blocks that a member sends or receives inside its domain, and between domains."""
    rows = plan.rows
    if plan.alike:
        counts, blocks = np.bincount(domains), float(rows["blocks"].max(initial=0))
        return blocks * int(counts.max() - 1), blocks * int(plan.ranks - counts.min())
    remote = domains[rows["src"]] != domains[rows["dst"]]
    inside, between = (
        max(np.bincount(rows[end], rows["blocks"] * where, 1).max() for end in ("src", "dst"))
        for where in (~remote, remote)
    )
    return float(inside), float(between)

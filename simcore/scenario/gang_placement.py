"""Finds nodes for all pods of a gang, or for none. Changes no state."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simcore.cluster.jobs import CLIQUE_LABEL, HOST_LABEL, Packing, PodSet
from simcore.scenario.bin_packing import Bin, PodKind, Search
from simcore.scenario.state import DomainKey, Host

Pins = Mapping[Packing, str | None]  # the value of its label that each packing is fixed to

_WORK_BUDGET = (
    20_000  # steps of the exact search: for all preferred places together, and for the whole
)


@dataclass(frozen=True, eq=False)
class Ask:
    pods: PodSet
    domain: DomainKey | None
    packing: tuple[Packing, ...]

    @classmethod
    def of(cls, pods: PodSet, domain: DomainKey | None) -> "Ask":
        """GPUs go into one NVLink clique if they can, or else those of each ComputeDomain do."""
        scopes = ["the replica", *([f"the domain {domain[1]}"] if domain else [])]
        preferred = (Packing(CLIQUE_LABEL, scope, required=False) for scope in scopes if pods.gpus)
        return cls(pods, domain, (*pods.packing, *preferred))

    @property
    def gpus(self) -> int:
        return self.pods.count * self.pods.gpus


def value_of(host: Host, label: str) -> str | None:
    """A node in no clique is one by itself. Nodes that lack any other label agree on it."""
    node = host.node
    if label == CLIQUE_LABEL:
        return node.clique or f"node {node.name}"
    return node.name if label == HOST_LABEL else node.labels.get(label)


def place(
    asks: Sequence[Ask], hosts: Sequence[Host], pins: Pins | None = None, later_gpus: int = 0
) -> dict[Ask, list[Host]] | None:
    """The node of each pod. Where there is a choice, it leaves room for `later_gpus` nearby."""
    attempt = _Attempt(dict(pins or {}), later_gpus)
    if not attempt.run(asks, hosts):
        return None
    found: dict[Ask, list[Host]] = {ask: [] for ask in asks}
    for ask, host, _ in attempt.assigned:
        found[ask].append(host)
    return found


def is_undecided(asks: Sequence[Ask], hosts: Sequence[Host]) -> bool:
    """Whether `place` refuses the gang only because its search gives up."""
    attempt = _Attempt({}, 0)
    return not attempt.run(asks, hosts) and not attempt.search.work_budget


class _Attempt:
    """The widest packing first, each in the fullest place that takes all its pods.

    That is greedy, so where it fails with several kinds of pod, an exact search decides.
    """

    def __init__(self, pins: dict[Packing, str | None], later_gpus: int) -> None:
        self.pins, self.later_gpus = pins, later_gpus
        self.assigned: list[tuple[Ask, Host, int]] = []
        self.taken: Counter[Host] = Counter()
        self.bound: dict[Host, DomainKey] = {}
        self.search = Search(_WORK_BUDGET)

    def run(self, asks: Sequence[Ask], hosts: Sequence[Host]) -> bool:
        up = [host for host in hosts if host.up]
        if self.pack(asks, up, frozenset()):
            return True
        self.search.work_budget = _WORK_BUDGET
        return self._fit(asks, up)

    def free(self, host: Host) -> int:
        return len(host.free) - self.taken.get(host, 0)

    def pack(self, asks: Sequence[Ask], hosts: list[Host], done: frozenset[Packing]) -> bool:
        widths = Counter(packing for ask in asks for packing in ask.packing if packing not in done)
        groups: dict[Packing | Ask, list[Ask]] = defaultdict(list)
        for ask in asks:
            remaining = (packing for packing in ask.packing if packing not in done)
            groups[
                max(remaining, key=lambda p: (widths[p], p.label != HOST_LABEL), default=ask)
            ].append(ask)
        marks = self._marks()
        if all(
            self._place_on_few_nodes(key, hosts)
            if isinstance(key, Ask)
            else self._gather(key, group, hosts, done)
            for key, group in sorted(groups.items(), key=lambda item: min(map(_ease, item[1])))
        ):
            return True
        self._undo(*marks)
        return False

    def _fit(self, asks: Sequence[Ask], hosts: list[Host]) -> bool:
        """Exactly, by all that is required and nothing that is preferred."""
        if len(asks) < 2 or not self.search.work_budget:
            return False
        asks = sorted(asks, key=_ease)
        ties = list(
            dict.fromkeys(packing for ask in asks for packing in ask.packing if packing.required)
        )
        if not ties and sum(bool(ask.gpus or ask.domain) for ask in asks) < 2:
            return False  # nothing competes, so the greedy result is exact
        if len(hosts) * (len(asks) + len(ties)) > 10 * _WORK_BUDGET:
            self.search.work_budget = 0
            return False
        kinds = [
            PodKind(
                *(ask.pods.count, ask.pods.gpus, ask.domain, ask.pods.whole_node),
                tuple(ties.index(packing) for packing in ask.packing if packing.required),
            )
            for ask in asks
        ]
        bins = {
            host: Bin(
                self.free(host),
                self.bound.get(host, host.domain),
                tuple(self._room(ask, host) for ask in asks),
                tuple(value_of(host, packing.label) for packing in ties),
            )
            for host in hosts
        }
        hosts = sorted(hosts, key=lambda host: (host.node.clique or "", -self.free(host)))
        pins = {tie: self.pins[packing] for tie, packing in enumerate(ties) if packing in self.pins}
        lots = self.search.fit(kinds, [bins[host] for host in hosts], pins)
        for kind, at, count in lots or ():
            self._assign(asks[kind], hosts[at], count)
            for tie in kinds[kind].ties:
                self.pins.setdefault(ties[tie], value_of(hosts[at], ties[tie].label))
        return lots is not None

    def _room(self, ask: Ask, host: Host) -> int:
        if ask.domain and self.bound.get(host, host.domain) not in (None, ask.domain):
            return 0
        return room_for(ask.pods, host, self.free(host))

    def _assign(self, ask: Ask, host: Host, count: int) -> None:
        gpus = gpus_taken(ask.pods, host)
        self.assigned += [(ask, host, gpus)] * count
        self.taken[host] += gpus * count
        if ask.domain:
            self.bound.setdefault(host, ask.domain)

    def _gather(
        self, packing: Packing, asks: list[Ask], hosts: list[Host], done: frozenset[Packing]
    ) -> bool:
        places: dict[str | None, list[Host]] = defaultdict(list)
        for host in hosts:
            places[value_of(host, packing.label)].append(host)
        room = {value: sum(map(self.free, group)) for value, group in places.items()}
        need, done = sum(ask.gpus for ask in asks), done | {packing}
        values = [value for value in places if room[value] >= need]
        values.sort(key=lambda value: (room[value] < need + self.later_gpus, room[value]))
        if packing in self.pins:
            pinned = [value for value in values if value == self.pins[packing]]
            values = pinned if packing.required else pinned + values
        for value in values:
            marks = self._marks()
            self.pins.setdefault(packing, value)
            if self.pack(asks, places[value], done) or self._fit(asks, places[value]):
                return True
            self._undo(*marks)
        if packing.required:
            return False
        roomiest = sorted(places, key=lambda value: -room[value])
        return self.pack(asks, [host for value in roomiest for host in places[value]], done)

    def _marks(self) -> tuple[int, int, int]:
        return len(self.assigned), len(self.bound), len(self.pins)

    def _undo(self, assigned: int, bound: int, pins: int) -> None:
        while len(self.assigned) > assigned:
            _, host, gpus = self.assigned.pop()
            self.taken[host] -= gpus
        while len(self.bound) > bound:
            self.bound.popitem()
        while len(self.pins) > pins:
            self.pins.popitem()

    def _place_on_few_nodes(self, ask: Ask, hosts: list[Host]) -> bool:
        """On few nodes: those of its domain first, then those that take most, then the fullest."""
        pods, left = ask.pods, ask.pods.count
        cliques: dict[str | None, int] = {}
        choices = []
        for index, host in enumerate(hosts):
            if room := min(self._room(ask, host), left):
                joined = bool(ask.domain) and self.bound.get(host, host.domain) == ask.domain
                near = not pods.gpus and bool(self.taken.get(host))
                clique = cliques.setdefault(host.node.clique, len(cliques))
                order = not joined, not near, clique, -room, self.free(host), index
                choices.append((order, host, room))
        for _, host, room in sorted(choices, key=lambda choice: choice[0]):
            self._assign(ask, host, count := min(room, left))
            if not (left := left - count):
                break
        return not left


def gpus_taken(pods: PodSet, host: Host) -> int:
    return host.node.gpus if pods.whole_node else pods.gpus


def room_for(pods: PodSet, host: Host, free: int) -> int:
    """How many of the pods a node with `free` GPUs takes."""
    if free < pods.gpus or not pods.accepts(host.node.labels):
        return 0
    if pods.whole_node:
        return int(free == host.node.gpus > 0)
    return 1 if pods.one_per_node else free // pods.gpus if pods.gpus else pods.count


def _ease(ask: Ask) -> tuple[bool, bool, bool, int, bool]:
    """The hardest to place goes first."""
    pods = ask.pods
    return not pods.gpus, not pods.node_terms, not pods.whole_node, -pods.gpus, not ask.domain

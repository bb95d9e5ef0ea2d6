"""The one scheduler. It places whole gangs, and knows no operator's rules.

Gangs are tried by priority, then in the order of submission. One that does not fit holds up no
other, and nothing is preempted.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from simcore.cluster.jobs import Job, PodSet, Quota
from simcore.cluster.nodes import Node
from simcore.cluster.words import GroupedWarnings, listed
from simcore.errors import CodedWarning, LimitError, option
from simcore.limits import MAX_PLACEMENTS
from simcore.scenario.clock import US, Clock, cancel
from simcore.scenario.gang_placement import Ask, gpus_taken, is_undecided, place, value_of
from simcore.scenario.pending_reasons import PendingReason, pending_reason
from simcore.scenario.quotas import Account, Ledger, amounts
from simcore.scenario.request import GangRequest, over_quota
from simcore.scenario.scenario_schema import SavedEvent
from simcore.scenario.state import Host, Replica, Status, Worker, pod_names, title
from simcore.units import counted


class Scheduler:
    def __init__(self, every_node: Sequence[Node], quotas: Sequence[Quota]) -> None:
        """`every_node` includes the nodes that join later."""
        self.clock = Clock()
        self.hosts: dict[str, Host] = {}
        self.events: list[SavedEvent] = []
        self.warnings = GroupedWarnings("jobs")
        self._ideal = [Host.empty(node) for node in every_node]
        self._ledger = Ledger(quotas)
        self._queue: dict[Replica, dict[int, GangRequest]] = {}
        self._shapes: dict[object, int] = {}
        self._free = self._placements = 0
        self._changed = False

    def run(
        self, until: int | None, started: Callable[[Replica], None], settled: Callable[[], None]
    ) -> None:
        """In each instant, `started` is called for each replica that got a gang placed.

        `settled` follows, and comes once more at the end.
        """
        while self.clock.advance(until):
            if self._changed:
                self._changed = False
                for replica in self._place_waiting():
                    started(replica)
            settled()
        settled()

    def record_event(
        self, about: Job | str, reason: str, message: str, *, bad: bool = False
    ) -> None:
        """Record an event of a job, or of something like `node/a`."""
        name = about if isinstance(about, str) else f"{about.kind.lower()}/{about.name}"
        namespace = None if isinstance(about, str) else about.namespace
        kind = "Warning" if bad else "Normal"
        self.events.append(SavedEvent(self.clock.now / US, kind, reason, name, namespace, message))

    def warn(self, code: str, text: str, job: Job | None = None, /, **params: Any) -> None:
        self.warnings.add(CodedWarning(code, text, **params), title(job) if job else None)

    def add_node(self, node: Node) -> None:
        self.hosts[node.name] = Host.empty(node, self.clock.now)
        self._free += node.gpus
        self._changed = True

    def set_ready(self, host: Host, up: bool) -> None:
        host.up, self._changed = up, True

    def enqueue(self, replica: Replica) -> None:
        """Queue the replica's gangs that are not placed."""
        run, job = replica.run, replica.run.job
        requests = self._queue[replica] = {}
        for index, gang in enumerate(job.gangs):
            if index not in replica.placed:
                asks = self._asks(replica, index)
                # A domain that is made for the replica has no nodes yet, so any name will do.
                names = [ask.domain for ask in asks]
                domains = tuple(
                    ask.domain
                    if ask.pods.compute_domain
                    else ask.domain and names.index(ask.domain)
                    for ask in asks
                )
                key = (replica, gang) if index else (gang, domains)
                requests[index] = GangRequest(
                    replica,
                    index,
                    asks,
                    amounts((pods, pods.count, pods.gpus) for pods in gang.pods),
                    self._ledger.accounts(job),
                    self._shapes.setdefault(key, len(self._shapes)),
                    (-job.priority, run.number, bool(index), replica.index, index),
                )
        if not replica.placed:
            replica.enter(self.clock.now, Status("Pending"))
        self._changed = True

    def stop(self, replica: Replica, phase: str = "Deleted", keep: Collection[Worker] = ()) -> None:
        """Take the replica out of the queue, and end all its pods but those in `keep`."""
        cancel(replica.timer)
        self._queue.pop(replica, None)
        for gang in list(replica.placed):
            self.release(replica, gang, phase, keep)

    def release(
        self, replica: Replica, gang: int, phase: str = "Deleted", keep: Collection[Worker] = ()
    ) -> None:
        workers = replica.placed.pop(gang)
        if kept := [worker for worker in workers if worker in keep]:
            replica.placed[gang] = kept
        for pods in {id(worker.pods): worker.pods for worker in workers}.values():
            domain = replica.domain_of(pods)
            for packing in Ask.of(pods, ("", domain) if domain else None).packing:
                replica.pinned.get(packing, {}).pop(gang, None)
        hosts: dict[Host, None] = {}
        for worker in workers:
            if worker not in keep:
                worker.end = self.clock.now
                worker.phase = phase if worker.phase == "Running" else worker.phase
                self._ledger.refund(worker, replica.run)
                if host := worker.host:
                    del host.workers[worker]
                    host.free += worker.gpus
                    self._free += len(worker.gpus)
                    hosts[host] = None
        for host in hosts:
            host.free.sort()
            if not any(worker.domain for worker in host.workers):
                host.domain = None
        self._changed = True

    def waiting(self, replica: Replica) -> Status | None:
        """Why the replica's first queued gang is waiting now."""
        request = next(iter(self._queue.get(replica, {}).values()), None)
        return request.status(self.hosts.values()) if request else None

    def hopeless(self, replica: Replica) -> PendingReason | None:
        """Why the replica's base gang would not fit even alone, on all nodes that ever join."""
        job, asks = replica.run.job, self._asks(replica, 0)
        need = amounts((pods, pods.count, pods.gpus) for pods in job.gangs[0].pods)
        accounts = [Account(account.quota) for account in self._ledger.accounts(job)]
        found = None if place(asks, self._ideal) is not None else pending_reason(asks, self._ideal)
        if found and is_undecided(asks, self._ideal):
            self.warn(
                "PLACEMENT_UNDECIDED",
                "The search for nodes that suit its pods gave up, so it may yet fit.",
                job,
            )
            found = None
        return found or over_quota(accounts, need, job.gangs[0].pods)

    def _asks(self, replica: Replica, gang: int) -> list[Ask]:
        job, asks = replica.run.job, []
        for pods in job.gangs[gang].pods:
            if self._is_elsewhere(job, pods):
                text = (
                    f"No node matches the selector of the {pods.role} pod. It needs no GPU, so it "
                    "is taken to run on a node that is not described."
                )
                self.warn("POD_ON_UNKNOWN_NODE", text, job, role=pods.role)
                continue
            for packing in pods.packing:
                if all(value_of(host, packing.label) is None for host in self._ideal):
                    text = f"No node has the label {packing.label}, so all count as one."
                    self.warn("LABEL_ON_NO_NODE", text, job, label=packing.label)
            domain = replica.domain_of(pods)
            asks.append(Ask.of(pods, (job.namespace, domain) if domain else None))
        return asks

    def _is_elsewhere(self, job: Job, pods: PodSet) -> bool:
        if pods.gpus or not (pods.node_terms and job.gpus_per_replica):
            return False
        return not any(pods.accepts(host.node.labels) for host in self._ideal)

    def _place_waiting(self) -> dict[Replica, None]:
        started: dict[Replica, None] = {}
        refused: set[int] = set()
        hosts = list(self.hosts.values())
        requests = [request for gangs in self._queue.values() for request in gangs.values()]
        for request in sorted(requests, key=lambda request: request.order):
            replica = request.replica
            if request.gang and 0 not in replica.placed:
                continue
            stuck = self._try(request, hosts, refused)
            if not stuck:
                started[replica] = None
                del self._queue[replica][request.gang]
                if not self._queue[replica]:
                    del self._queue[replica]
            elif stuck != request.stuck:
                self._explain(request, stuck)
        return started

    def _explain(self, request: GangRequest, stuck: str) -> None:
        """Each pending reason is computed, and recorded as an event, once."""
        request.stuck = stuck
        if not (status := request.reported.get(stuck)):
            status = request.status(self.hosts.values())
            if all(status.reason != reported.reason for reported in request.reported.values()):
                self.record_event(
                    request.replica.run.job, "FailedScheduling", status.message, bad=True
                )
            request.reported[stuck] = status
        if not request.gang:
            request.replica.enter(self.clock.now, status)

    def _try(self, request: GangRequest, hosts: list[Host], refused: set[int]) -> str:
        """Place the gang, or say in a word what stops it."""
        if any(account.passed(request.need) is not None for account in request.accounts):
            return "quota"
        if request.need[0] + request.need[1] > self._free:
            return "full"
        if request.shape in refused:
            return "unsuited"
        job = request.replica.run.job
        later = 0 if request.gang else job.gpus_per_replica - job.gangs[0].gpus
        if (found := place(request.asks, hosts, request.pins(), later)) is None:
            refused.add(request.shape)
            return "unsuited"
        if any(ask.pods.whole_node for ask in request.asks):  # its GPUs are known only now
            assigned = [(ask.pods, host) for ask, chosen in found.items() for host in chosen]
            need = amounts((pods, 1, gpus_taken(pods, host)) for pods, host in assigned)
            request.need = (*need[:2], request.need[2])
            if any(account.passed(request.need) is not None for account in request.accounts):
                return "quota"
        for ask, chosen in found.items():
            for packing in ask.packing:
                values = request.replica.pinned.setdefault(packing, {})
                values.setdefault(request.gang, value_of(chosen[0], packing.label))
        self._bind(request, {ask.pods.name: chosen for ask, chosen in found.items()})
        return ""

    def _bind(self, request: GangRequest, found: dict[str, list[Host]]) -> None:
        replica, job = request.replica, request.replica.run.job
        self._placements += job.gangs[request.gang].pod_count
        if self._placements > MAX_PLACEMENTS:
            raise LimitError(
                f"The scenario places more than the limit of {MAX_PLACEMENTS:,} pods.",
                f"Use fewer jobs or a shorter timeline, or stop earlier with {option('until')}.",
            )
        workers = replica.placed[request.gang] = []
        for pods in job.gangs[request.gang].pods:
            for index, name in enumerate(pod_names(job, replica.index, pods)):
                worker = Worker(name, pods, request.gang, None, (), None, self.clock.now)
                if pods.name in found:
                    host = worker.host = found[pods.name][index]
                    count = gpus_taken(pods, host)
                    worker.gpus, host.free = tuple(host.free[:count]), host.free[count:]
                    self._free -= count
                    host.workers[worker] = replica
                    if domain := replica.domain_of(pods):
                        worker.domain, host.domain = domain, (job.namespace, domain)
                self._ledger.charge(worker, replica.run)
                if name in replica.latest:
                    replica.earlier.append(replica.latest[name])
                replica.latest[name] = worker
                workers.append(worker)
        nodes = listed(worker.host.node.name for worker in workers if worker.host)
        domains = listed(worker.domain for worker in workers if worker.domain)
        message = f"{counted(len(workers), 'pod')} on {nodes or 'other nodes'}"
        if domains:
            message += f", in {domains}"
        self.record_event(job, "Scheduled", request.prefix + message)

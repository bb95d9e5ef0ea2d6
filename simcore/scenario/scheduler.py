"""The one scheduler. It places whole gangs, and knows no operator's rules.

Gangs are tried by priority, then in the order of submission. One that does not fit holds up no
other, and nothing is preempted.
"""

from collections.abc import Callable, Collection, Sequence

from simcore.cluster.jobs import Job, PodSet, Quota
from simcore.cluster.nodes import Node
from simcore.cluster.words import counted, listed
from simcore.errors import LimitError, Violation
from simcore.limits import MAX_PLACEMENTS
from simcore.scenario.clock import Clock, cancel
from simcore.scenario.gang_placement import Ask, gpus_taken, is_undecided, place, value_of
from simcore.scenario.pending_reasons import never_fits, obstacle
from simcore.scenario.quotas import Account, Ledger, amounts
from simcore.scenario.request import Request, over_quota
from simcore.scenario.state import Event, Host, Replica, Status, Worker, pod_names, title


class Scheduler:
    def __init__(self, every_node: Sequence[Node], quotas: Sequence[Quota]) -> None:
        """`every_node` has those too that join later."""
        self.clock = Clock()
        self.hosts: dict[str, Host] = {}
        self.events: list[Event] = []
        self.warnings: dict[str, dict[str, None]] = {}  # each with the jobs that it is about
        self._ideal = [Host.empty(node) for node in every_node]
        self._ledger = Ledger(quotas)
        self._queue: dict[Replica, dict[int, Request]] = {}
        self._shapes: dict[object, int] = {}
        self._free = self._placements = 0
        self._changed = False

    def run(self, until: int | None, started: Callable[[Replica], None]) -> None:
        """`started` hears of each replica that got a gang placed, once in an instant."""
        while self.clock.advance(until):
            if self._changed:
                self._changed = False
                for replica in self._place_waiting():
                    started(replica)

    def tell(self, about: Job | str, reason: str, message: str, *, bad: bool = False) -> None:
        """Record an event of a job, or of something like `node/a`."""
        name = about if isinstance(about, str) else f"{about.kind.lower()}/{about.name}"
        namespace = None if isinstance(about, str) else about.namespace
        kind = "Warning" if bad else "Normal"
        self.events.append(Event(self.clock.now, kind, reason, name, namespace, message))

    def warn(self, warning: str, job: Job | None = None) -> None:
        self.warnings.setdefault(warning, {}).update({title(job): None} if job else {})

    def add_node(self, node: Node) -> None:
        self.hosts[node.name] = Host.empty(node, self.clock.now)
        self._free += node.gpus
        self._changed = True

    def set_ready(self, host: Host, up: bool) -> None:
        host.up, self._changed = up, True

    def enqueue(self, replica: Replica) -> None:
        """Let those of its gangs wait that are not placed."""
        run, job = replica.run, replica.run.job
        requests = self._queue[replica] = {}
        for index, gang in enumerate(job.gangs):
            if index not in replica.placed:
                asks = self._asks(replica, index)
                # A domain that is made for the replica has no nodes yet, so its name is no matter.
                names = [ask.domain for ask in asks]
                own = tuple(
                    a.domain if a.pods.compute_domain else a.domain and names.index(a.domain)
                    for a in asks
                )
                key = (replica, gang) if index else (gang, own)
                requests[index] = Request(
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
        """Take it out of the queue, and end all its pods but those in `keep`."""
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
                replica.settled.get(packing, {}).pop(gang, None)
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
        """Why the first of its gangs that wait does so now."""
        request = next(iter(self._queue.get(replica, {}).values()), None)
        return request.status(self.hosts.values()) if request else None

    def hopeless(self, replica: Replica) -> Violation | None:
        """Why its base gang would not fit even alone, on all nodes that ever join."""
        job, asks = replica.run.job, self._asks(replica, 0)
        need = amounts((pods, pods.count, pods.gpus) for pods in job.gangs[0].pods)
        accounts = [Account(account.quota) for account in self._ledger.accounts(job)]
        found = None if place(asks, self._ideal) is not None else obstacle(asks, self._ideal)
        if found and is_undecided(asks, self._ideal):
            self.warn("The search for nodes that suit its pods gave up, so it may yet fit.", job)
            found = None
        found = found or over_quota(accounts, need, job.gangs[0].pods)
        return never_fits(job, found) if found else None

    def _asks(self, replica: Replica, gang: int) -> list[Ask]:
        job, asks = replica.run.job, []
        for pods in job.gangs[gang].pods:
            if self._is_elsewhere(job, pods):
                self.warn(
                    f"No node matches the selector of the {pods.role} pod. It needs no GPU, so it "
                    "is taken to run on a node that is not described.",
                    job,
                )
                continue
            for packing in pods.packing:
                if all(value_of(host, packing.label) is None for host in self._ideal):
                    self.warn(f"No node has the label {packing.label}, so all count as one.", job)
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
        requests = [request for own in self._queue.values() for request in own.values()]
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

    def _explain(self, request: Request, stuck: str) -> None:
        """Each reason is sought, and told, once."""
        request.stuck = stuck
        if not (status := request.told.get(stuck)):
            status = request.status(self.hosts.values())
            if all(status.reason != told.reason for told in request.told.values()):
                self.tell(request.replica.run.job, "FailedScheduling", status.message, bad=True)
            request.told[stuck] = status
        if not request.gang:
            request.replica.enter(self.clock.now, status)

    def _try(self, request: Request, hosts: list[Host], refused: set[int]) -> str:
        """Place it, or say in a word what stops it."""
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
        if any(ask.pods.whole_node for ask in request.asks):  # only now is it known what it takes
            seats = [(ask.pods, host) for ask, own in found.items() for host in own]
            need = amounts((pods, 1, gpus_taken(pods, host)) for pods, host in seats)
            request.need = (*need[:2], request.need[2])
            if any(account.passed(request.need) is not None for account in request.accounts):
                return "quota"
        for ask, own in found.items():
            for packing in ask.packing:
                values = request.replica.settled.setdefault(packing, {})
                values.setdefault(request.gang, value_of(own[0], packing.label))
        self._seat(request, {ask.pods.name: own for ask, own in found.items()})
        return ""

    def _seat(self, request: Request, found: dict[str, list[Host]]) -> None:
        replica, job = request.replica, request.replica.run.job
        self._placements += job.gangs[request.gang].pod_count
        if self._placements > MAX_PLACEMENTS:
            raise LimitError(
                f"The scenario places more than the limit of {MAX_PLACEMENTS:,} pods.",
                "Use fewer jobs or a shorter timeline, or stop earlier with --until.",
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
                replica.earlier += [replica.latest[name]] if name in replica.latest else []
                replica.latest[name] = worker
                workers.append(worker)
        nodes = listed(worker.host.node.name for worker in workers if worker.host)
        domains = listed(worker.domain for worker in workers if worker.domain)
        message = (
            f"{counted(len(workers), 'pod')} on {nodes or 'other nodes'}"
            + f", in {domains}" * bool(domains)
        )
        self.tell(job, "Scheduled", request.prefix + message)

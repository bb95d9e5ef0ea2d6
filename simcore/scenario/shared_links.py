"""Slows the running replicas that share links of the pod's fabric.

Whenever a replica starts or stops, those that share links are simulated together, as jobs that last
about equally long. Each then does its remaining work at the pace that this gave it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from simcore.cluster.words import listed
from simcore.scenario.clock import Timer, cancel
from simcore.scenario.replica_cost import Cost, ReplicaCosts
from simcore.scenario.scheduler import Scheduler
from simcore.scenario.state import Replica, title

_NOTABLE = 1.005


@dataclass
class _Pace:
    """Of a replica, since it last started."""

    cost: Cost
    timer: Timer | None
    since: int
    slowdown: float = 1
    elapsed: int = 0
    done: float = 0  # the time that it would have taken alone


class SharedLinks:
    def __init__(self, scheduler: Scheduler, costs: ReplicaCosts) -> None:
        self._scheduler, self._costs = scheduler, costs
        self._paces: dict[Replica, _Pace] = {}

    def settle(self, replicas: Iterable[Replica]) -> None:
        """After all that happens in an instant."""
        now, before = self._scheduler.clock.now, self._paces
        for replica, pace in before.items():
            pace.elapsed += now - pace.since
            pace.done += (now - pace.since) / pace.slowdown
            pace.since = now
            if replica.cost is pace.cost and pace.elapsed:
                replica.slowdown = pace.elapsed / pace.done
        self._paces = {}
        for replica in replicas:
            if replica.status.phase == "Running" and replica.cost and replica.cost.links:
                old = before.get(replica)
                goes_on = old and old.cost is replica.cost and old.timer is replica.timer
                self._paces[replica] = (
                    old if old and goes_on else _Pace(replica.cost, replica.timer, now)
                )
        if list(map(id, self._paces.values())) != list(map(id, before.values())):
            for group in self._groups():
                costs = tuple(self._paces[replica].cost for replica in group)
                for replica, slowdown in zip(group, self._costs.slowdowns(costs), strict=True):
                    self._slow(replica, slowdown, group)

    def _groups(self) -> list[list[Replica]]:
        """Of those that are joined by the links which they use."""
        groups: list[tuple[set[object], list[Replica]]] = []
        for replica, pace in self._paces.items():
            links, members = set(pace.cost.links), [replica]
            for other in [group for group in groups if not links.isdisjoint(group[0])]:
                groups.remove(other)
                links, members = links | other[0], other[1] + members
            groups.append((links, members))
        return [members for _, members in groups]

    def _slow(self, replica: Replica, slowdown: float, group: list[Replica]) -> None:
        pace, clock, run = self._paces[replica], self._scheduler.clock, replica.run
        if slowdown == pace.slowdown:
            return
        timer, is_timed = replica.timer, run.traffic.duration_us and not run.job.is_service
        if timer and timer.action and timer.when[0] > clock.now and not is_timed:
            left, action = timer.when[0] - clock.now, timer.action
            cancel(timer)
            replica.timer = clock.after(round(left * slowdown / pace.slowdown), action)
        if max(slowdown / pace.slowdown, pace.slowdown / slowdown) > _NOTABLE:
            others = listed(title(other.run.job) for other in group if other is not replica)
            message = f"replica {replica.index} " * (len(run.replicas) > 1)
            message += f"runs {slowdown:.2f} times as slowly as alone"
            message += f", sharing links with {others}" if others else ""
            self._scheduler.record_event(run.job, "LinksShared", message, bad=slowdown > _NOTABLE)
        self._paces[replica] = replace(pace, timer=replica.timer, slowdown=slowdown)
        replica.slowdown = replica.slowdown if pace.elapsed else slowdown

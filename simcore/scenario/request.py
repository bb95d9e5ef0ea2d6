"""A gang in the scheduler's queue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from simcore.cluster.jobs import PodSet
from simcore.scenario.gang_placement import Ask, Pins
from simcore.scenario.pending_reasons import Obstacle, obstacle
from simcore.scenario.quotas import Account, Amounts
from simcore.scenario.state import Host, Replica, Status


@dataclass(eq=False)
class Request:
    replica: Replica
    gang: int
    asks: list[Ask]
    need: Amounts
    accounts: list[Account]
    shape: int  # gangs of one shape fit or fail alike
    order: tuple[int, ...]
    stuck: str = ""  # roughly why it last failed
    told: dict[str, Status] = field(default_factory=dict)  # the full reason, by `stuck`

    @property
    def prefix(self) -> str:
        """Of a message, to tell a set's gangs apart."""
        job = self.replica.run.job
        suffix = job.gangs[self.gang].suffix
        name = f"{job.name}-{self.replica.index}" + f"-{suffix}" * bool(suffix)
        return f"gang {name}: " * job.is_service

    def pins(self) -> Pins:
        """Where the placed gangs of its replica have settled its packings."""
        settled = self.replica.settled
        own = (packing for ask in self.asks for packing in ask.packing if settled.get(packing))
        return {packing: next(iter(settled[packing].values())) for packing in own}

    def status(self, hosts: Iterable[Host]) -> Status:
        pods = self.replica.run.job.gangs[self.gang].pods
        found = over_quota(self.accounts, self.need, pods)
        found = found or obstacle(self.asks, list(hosts), self.pins())
        return Status("Pending", found.reason, f"{self.prefix}{found.cause}. {found.fix}")


def over_quota(accounts: list[Account], need: Amounts, pods: Sequence[PodSet]) -> Obstacle | None:
    largest = max(pods, key=lambda own: own.count * own.gpus)
    return next(filter(None, (account.obstacle(need, largest) for account in accounts)), None)

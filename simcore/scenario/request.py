"""A gang in the scheduler's queue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from simcore.cluster.jobs import PodSet
from simcore.scenario.gang_placement import Ask, Pins
from simcore.scenario.pending_reasons import PendingReason, pending_reason
from simcore.scenario.quotas import Account, Amounts
from simcore.scenario.state import Host, Replica, Status


@dataclass(eq=False)
class GangRequest:
    replica: Replica
    gang: int
    asks: list[Ask]
    need: Amounts
    accounts: list[Account]
    shape: int  # gangs of one shape fit or fail alike
    order: tuple[int, ...]
    stuck: str = ""  # in a word, why its last placement failed
    reported: dict[str, Status] = field(default_factory=dict)  # the full reason, by `stuck`

    @property
    def prefix(self) -> str:
        """The start of a message, to tell a set's gangs apart."""
        job = self.replica.run.job
        suffix = job.gangs[self.gang].suffix
        name = f"{job.name}-{self.replica.index}" + (f"-{suffix}" if suffix else "")
        return f"gang {name}: " if job.is_service else ""

    def pins(self) -> Pins:
        """The label values that the replica's placed gangs have fixed for its packings."""
        pinned = self.replica.pinned
        packings = (packing for ask in self.asks for packing in ask.packing if pinned.get(packing))
        return {packing: next(iter(pinned[packing].values())) for packing in packings}

    def status(self, hosts: Iterable[Host]) -> Status:
        pods = self.replica.run.job.gangs[self.gang].pods
        found = over_quota(self.accounts, self.need, pods)
        found = found or pending_reason(self.asks, list(hosts), self.pins())
        return Status("Pending", found.reason, f"{self.prefix}{found.cause}. {found.fix}")


def over_quota(
    accounts: list[Account], need: Amounts, pods: Sequence[PodSet]
) -> PendingReason | None:
    largest = max(pods, key=lambda pod_set: pod_set.count * pod_set.gpus)
    return next(filter(None, (account.pending_reason(need, largest) for account in accounts)), None)

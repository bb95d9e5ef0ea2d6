"""What each namespace holds, against its quotas."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from simcore.cluster.jobs import Job, PodSet, Quota
from simcore.cluster.words import listed
from simcore.scenario.pending_reasons import Obstacle, clean_up
from simcore.scenario.state import Run, Worker, title

Amounts = tuple[int, ...]  # in the order of `_KINDS`

_KINDS = ("GPUs", "GPUs by DRA", "pods")


def amounts(pods: Iterable[tuple[PodSet, int, int]]) -> Amounts:
    """Of sets of pods, each with their number and the GPUs of one."""
    extended = gpus = count = 0
    for own, number, each in pods:
        extended += number * own.extended_gpus
        gpus += number * each
        count += number
    return extended, gpus - extended, count


class Account:
    """Of one quota."""

    def __init__(self, quota: Quota) -> None:
        self.quota = quota
        self.limits = quota.gpus, quota.claimed_gpus, quota.pods
        self.used = [0] * len(_KINDS)
        self.holders: dict[Worker, Run] = {}

    def passed(self, need: Amounts) -> int | None:
        """Which of its limits `need` more would pass."""
        for kind, limit in enumerate(self.limits):
            if limit is not None and self.used[kind] + need[kind] > limit:
                return kind
        return None

    def obstacle(self, need: Amounts, pods: PodSet) -> Obstacle | None:
        if (kind := self.passed(need)) is None:
            return None
        runs = self.holders.values()
        users = f" by {listed(title(run.job) for run in runs)}" * bool(self.used[kind])
        return Obstacle(
            "QuotaExceeded",
            f"quota {self.quota.name} allows {self.limits[kind]:,} {_KINDS[kind]}, with "
            f"{self.used[kind]:,} used{users}, and it needs {need[kind]:,}",
            clean_up([title(run.job) for run in runs if run.verdict])
            or "Raise the quota, or ask for fewer.",
            pods,
        )


class Ledger:
    def __init__(self, quotas: Sequence[Quota]) -> None:
        self._accounts: dict[str, list[Account]] = defaultdict(list)
        for quota in quotas:
            self._accounts[quota.namespace].append(Account(quota))

    def accounts(self, job: Job) -> list[Account]:
        return [account for account in self._accounts[job.namespace] if account.quota.covers(job)]

    def charge(self, worker: Worker, run: Run) -> None:
        for account in self.accounts(run.job):
            account.holders[worker] = run
            _add(account, worker, 1)

    def refund(self, worker: Worker, run: Run) -> None:
        for account in self._accounts[run.job.namespace]:
            if account.holders.pop(worker, None):
                _add(account, worker, -1)


def _add(account: Account, worker: Worker, sign: int) -> None:
    for kind, amount in enumerate(amounts([(worker.pods, sign, len(worker.gpus))])):
        account.used[kind] += amount

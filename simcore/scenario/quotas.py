"""What each namespace holds, against its quotas."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from simcore.cluster.jobs import Job, PodSet, Quota
from simcore.cluster.words import listed
from simcore.scenario.pending_reasons import PendingReason, clean_up
from simcore.scenario.state import JobRun, Worker, title

Amounts = tuple[int, ...]  # in the order of `_KINDS`

_KINDS = ("GPUs", "GPUs by DRA", "pods")


def amounts(pods: Iterable[tuple[PodSet, int, int]]) -> Amounts:
    """The sum over sets of pods, each with its pod count and the GPUs of one pod."""
    extended = gpus = count = 0
    for pod_set, number, pod_gpus in pods:
        extended += number * pod_set.extended_gpus
        gpus += number * pod_gpus
        count += number
    return extended, gpus - extended, count


class Account:
    """The usage of one quota."""

    def __init__(self, quota: Quota) -> None:
        self.quota = quota
        self.limits = quota.gpus, quota.claimed_gpus, quota.pods
        self.used = [0] * len(_KINDS)
        self.holders: dict[Worker, JobRun] = {}

    def passed(self, need: Amounts) -> int | None:
        """Which of its limits `need` more would pass."""
        for kind, limit in enumerate(self.limits):
            if limit is not None and self.used[kind] + need[kind] > limit:
                return kind
        return None

    def pending_reason(self, need: Amounts, pods: PodSet) -> PendingReason | None:
        if (kind := self.passed(need)) is None:
            return None
        runs = self.holders.values()
        users = f" by {listed(title(run.job) for run in runs)}" if self.used[kind] else ""
        return PendingReason(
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

    def charge(self, worker: Worker, run: JobRun) -> None:
        for account in self.accounts(run.job):
            account.holders[worker] = run
            _add(account, worker, 1)

    def refund(self, worker: Worker, run: JobRun) -> None:
        for account in self._accounts[run.job.namespace]:
            if account.holders.pop(worker, None):
                _add(account, worker, -1)


def _add(account: Account, worker: Worker, sign: int) -> None:
    for kind, amount in enumerate(amounts([(worker.pods, sign, len(worker.gpus))])):
        account.used[kind] += amount

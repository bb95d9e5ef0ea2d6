"""What a TrainJob's JobSet does when a pod fails."""

from collections.abc import Mapping

from simcore.cluster.jobs import Retries
from simcore.io.cursor import Cursor

_ACTIONS = (
    *("FailJobSet", "RestartJobSet", "RestartJobSetAndIgnoreMaxRestarts"),
    *("RestartJob", "RestartJobAndIgnoreMaxRestarts"),
)


def read_retries(policy: Cursor, jobs: Mapping[str, Cursor]) -> Retries:
    """`jobs` are those that one dead rank stops. That with the lowest limit fails first."""
    limits = {}
    for name, job in jobs.items():
        spec = job["template"]["spec"]
        limits[name] = spec["backoffLimit"].whole(Retries().limit)
        for unread in filter(None, (spec["podFailurePolicy"], spec["backoffLimitPerIndex"])):
            unread.warn("NOT_SIMULATED", "this is not simulated, so every failure is retried")
    name = min(limits, key=limits.__getitem__)
    if not policy:
        return Retries(limits[name], reason="FailedJobs")
    rules = (rule for rule in policy["rules"].elements() if _applies(rule, name))
    action = next((rule["action"].required().word(*_ACTIONS) for rule in rules), "RestartJobSet")
    if action == "FailJobSet":
        return Retries(limits[name], reason="FailJobSetFailurePolicyAction")
    restarts = None if action.endswith("MaxRestarts") else policy["maxRestarts"].whole()
    return Retries(limits[name], restarts, "ReachedMaxRestarts")


def _applies(rule: Cursor, job: str) -> bool:
    if (patterns := rule["onJobFailureMessagePatterns"]).value:
        patterns.warn("NOT_SIMULATED", "these are not evaluated, so the rule is left out")
        return False
    facts = {"targetReplicatedJobs": job, "onJobFailureReasons": "BackoffLimitExceeded"}
    return all(
        not rule[key].value or fact in (item.text() for item in rule[key].elements())
        for key, fact in facts.items()
    )

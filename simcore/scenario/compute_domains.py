"""The ComputeDomains that exist: those that users wrote, and those that Grove makes."""

from collections import Counter
from collections.abc import Iterable

from simcore.cluster.jobs import ComputeDomain, Job
from simcore.scenario.state import Domain, DomainKey, Host, Status


class Domains:
    def __init__(self, written: Iterable[ComputeDomain]) -> None:
        self.ever = [
            Domain(domain.name, domain.namespace, None, domain.num_nodes) for domain in written
        ]
        self._live = {(domain.namespace, domain.name): domain for domain in self.ever}

    def get(self, namespace: str, name: str) -> Domain | None:
        return self._live.get((namespace, name))

    def create(self, name: str, owner: Job, now: int) -> Domain:
        domain = Domain(name, owner.namespace, owner.name, created=now)
        self._live[owner.namespace, name] = domain
        self.ever.append(domain)
        return domain

    def delete(self, domain: Domain, now: int) -> None:
        del self._live[domain.namespace, domain.name]
        domain.deleted = now

    def statuses(self, hosts: Iterable[Host]) -> dict[Domain, str]:
        nodes: Counter[DomainKey | None] = Counter(host.domain for host in hosts)
        statuses = dict.fromkeys(self.ever, "Deleted")
        for key, domain in self._live.items():
            statuses[domain] = "Ready" if nodes[key] >= domain.num_nodes else "NotReady"
        return statuses


def not_found(name: str, fix: str) -> Status:
    cause = f"its pods claim the ComputeDomain {name}, which does not exist"
    return Status("Pending", "ComputeDomainNotFound", f"{cause}. {fix}")

"""The objects that were given, by kind, namespace and name, for those that refer to them."""

from dataclasses import replace

from simcore.bindings.kubernetes.names import DNS_LABEL, read_name
from simcore.cluster.durations import read_span
from simcore.cluster.jobs import STARTUP, Gang, Job, JobKind
from simcore.io.cursor import Cursor
from simcore.io.record_errors import nearest, shown
from simcore.limits import MAX_JOB_PODS

_CLUSTER_WIDE = ("ClusterTrainingRuntime", "PriorityClass")
_SYSTEM_PRIORITIES = {"system-cluster-critical": 2 * 10**9, "system-node-critical": 2_000_001_000}


def name_of(root: Cursor) -> str:
    metadata = root["metadata"]
    return read_name(metadata["name"], metadata["generateName"].text().rstrip("-"))


def namespace_of(root: Cursor) -> str:
    return read_name(root["metadata"]["namespace"], "default", DNS_LABEL)


def labels_of(section: Cursor) -> dict[str, str]:
    """Labels or annotations. Only ours must be rendered: others may be templates on purpose."""
    return {
        key: value.text() if key.lower().startswith("simcore.io/") else value.raw()
        for key, value in section.items()
    }


def check_size(field: Cursor, pods: int) -> None:
    if pods > MAX_JOB_PODS:
        field.refuse(
            f"this makes {pods:,} pods, and the limit for a job is {MAX_JOB_PODS:,}",
            "Use fewer replicas.",
        )


class ObjectIndex:
    def __init__(self) -> None:
        self._objects: dict[tuple[str, str], dict[str, Cursor]] = {}
        self._channels: dict[tuple[str, str], Cursor] = {}
        self._default_priority: Cursor | None = None

    def add(self, kind: str, root: Cursor) -> None:
        name = name_of(root)
        named = self.all(kind, namespace_of(root))
        if first := named.get(name):
            root["metadata"]["name"].refuse(
                f"it is given twice, first at {first.origin}",
                "Rename one, or leave one out; check that no file is given twice.",
            )
        named[name] = root
        if kind == "ComputeDomain":
            channel = _channel_of(root)
            first = self._channels.setdefault((namespace_of(root), read_name(channel)), root)
            if first is not root:
                channel.refuse(f"{first.owner} makes this template too", "Rename one of the two.")
        if kind == "PriorityClass" and root["globalDefault"].flag():
            if first := self._default_priority:
                root["globalDefault"].refuse(f"{first.owner} is the default too", "Keep one.")
            self._default_priority = root

    def all(self, kind: str, namespace: str) -> dict[str, Cursor]:
        return self._objects.setdefault((kind, "" if kind in _CLUSTER_WIDE else namespace), {})

    def hint(self, kind: str, namespace: str, name: str) -> str:
        """Where the object that was not found may be, as the end of a sentence."""
        for (other_kind, other), named in self._objects.items():
            if other_kind == kind and name in named:
                return f"; there is one in the namespace {other}"
        close = nearest(name, list(self.all(kind, namespace))[:100])
        return f"; there is {close}" if close else ""

    def domain_of(self, namespace: str, template: Cursor) -> str | None:
        """The ComputeDomain that makes this claim template."""
        name = read_name(template)
        if domain := self._channels.get((namespace, name)):
            return name_of(domain)
        domain = self.all("ComputeDomain", namespace).get(name)
        if domain and name not in self.all("ResourceClaimTemplate", namespace):
            template.refuse(
                f"{name} is a ComputeDomain's own name, and a pod joins by its claim template",
                f"Write `{read_name(_channel_of(domain))}`.",
            )
        return None

    def job(self, kind: JobKind, root: Cursor, gangs: list[Gang], *priorities: Cursor) -> Job:
        """What every kind of job has. The first of `priorities` that is set names its class."""
        if startup := root["metadata"]["annotations"][STARTUP]:
            gangs = [_starting_in(gang, read_span(startup)) for gang in gangs]
        job = Job(
            kind,
            name_of(root),
            tuple(gangs),
            namespace_of(root),
            labels=labels_of(root["metadata"]["labels"]),
            annotations=labels_of(root["metadata"]["annotations"]),
            origin=root.origin,
        )
        check_size(root["spec"], job.pods_per_replica)
        given = [field for field in priorities if field.text()]
        if not given:
            default = self._default_priority
            if default is None:
                return job
            return replace(job, priority=priority_of(default), priority_class=name_of(default))
        name = read_name(given[0])
        for other in given:
            if read_name(other) != name:
                other.warn(
                    "SEVERAL_PRIORITIES",
                    f"a job has one priority here, that of {name}",
                    priority_class=name,
                )
        found = self.all("PriorityClass", "").get(name)
        if not found and name not in _SYSTEM_PRIORITIES:
            given[0].warn(
                "PRIORITY_CLASS_NOT_GIVEN",
                f"no PriorityClass {shown(name)} was given"
                f"{self.hint('PriorityClass', '', name)}, so the priority is 0",
                priority_class=name,
            )
        priority = priority_of(found) if found else _SYSTEM_PRIORITIES.get(name, 0)
        return replace(job, priority=priority, priority_class=name)


def _starting_in(gang: Gang, ps: int) -> Gang:
    sets = (replace(pods, startup_ps=ps) if pods.startup_ps is None else pods for pods in gang.pods)
    return replace(gang, pods=tuple(sets))


def priority_of(root: Cursor) -> int:
    return root["value"].required("Add it, beside `kind`.").whole(least=-(2**31))


def _channel_of(domain: Cursor) -> Cursor:
    return domain["spec"]["channel"]["resourceClaimTemplate"]["name"]

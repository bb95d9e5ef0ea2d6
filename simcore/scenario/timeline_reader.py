"""Reads timeline documents into steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from simcore.bindings import onboarding
from simcore.cluster.durations import read_span
from simcore.cluster.nodes import Cluster
from simcore.cluster.words import listed
from simcore.errors import CodedWarning
from simcore.io.cursor import Cursor
from simcore.io.documents import Document, find_key
from simcore.io.record_errors import nearest, shown
from simcore.limits import MAX_CLUSTER_NODES, MAX_JOB_PODS, MAX_TIMELINE_STEPS
from simcore.model.pod import Pod
from simcore.scenario import steps
from simcore.scenario.job_index import IndexedJob, JobIndex
from simcore.scenario.mnnvl import changed_choice
from simcore.scenario.state import pod_names, title

VERSION = 1

# Each action, with the keys that may stand beside it and `at`.
_ACTIONS = {
    "submit": (),
    "scale": ("replicas",),
    "update": ("patch",),
    "suspend": (),
    "resume": (),
    "delete": (),
    "add_node": (),
    "auto_mnnvl": (),
    "fail_worker": ("pod", "replica", "cause"),
    "fail_node": ("for",),
    "fail_compute_domain": ("replica", "for"),
}


def recognises(document: Document) -> bool:
    return isinstance(document.data, dict) and find_key(document.data, "timeline") is not None


class TimelineReader:
    """`steps` are in order, and submit the jobs of the files too. `cluster` is that at time 0."""

    def __init__(
        self, documents: Sequence[Document], jobs: JobIndex, cluster: Cluster, pod: Pod
    ) -> None:
        self.warnings: list[CodedWarning] = []
        self._jobs, self._pod, self._grown = jobs, pod, cluster
        items = [item for document in documents for item in self._items(document)]
        if len(items) > MAX_TIMELINE_STEPS:
            cause = f"there are more steps than the limit of {MAX_TIMELINE_STEPS:,}"
            items[MAX_TIMELINE_STEPS][2].refuse(cause, "Split the scenario.")
        items.sort(key=lambda item: item[0])
        named = [
            (action, step[action])
            for _, action, step in items
            if not isinstance(step[action].value, dict | list)
        ]
        self._late = {name.text() for action, name in named if action == "add_node"}
        self._described = {node.name: (node, None) for node in cluster.nodes} | {
            node.name: (node, refusal) for node, refusal in cluster.rejected
        }
        self.cluster = replace(
            cluster,
            nodes=tuple(node for node in cluster.nodes if node.name not in self._late),
            rejected=tuple(
                verdict for verdict in cluster.rejected if verdict[0].name not in self._late
            ),
        )
        self._nodes = {node.name for node in self.cluster.nodes}

        # A job of the files starts at 0, unless the first step that names it submits it.
        first: dict[steps.JobKey, str] = {}
        for action, name in named:
            if action in ("submit", "delete") and jobs.has(name):
                first.setdefault(jobs.find(name).job.key, action)
        early = [entry for key, entry in jobs.written.items() if first.get(key) != "submit"]
        self._live = {entry.job.key for entry in early}
        self.steps = [step for item in items for step in self._read(*item)]
        # What is done to the cluster at time 0 comes before those jobs.
        setting_up = steps.AddNode | steps.SetAutoMnnvl | steps.FailDomains | steps.FailNode
        later = (
            i for i, step in enumerate(self.steps) if step.at or not isinstance(step, setting_up)
        )
        start = next(later, len(self.steps))
        self.steps[start:start] = (
            steps.Submit(0, str(entry.job.origin), entry.job, entry.traffic) for entry in early
        )

    def _items(self, document: Document) -> Iterator[tuple[int, str, Cursor]]:
        root = Cursor(document, document.data, self.warnings)
        if (version := root["version"].whole(VERSION, least=1)) > VERSION:
            cause = (
                f"the timeline is of version {version}, and this simcore reads version {VERSION}"
            )
            root["version"].refuse(cause, "Upgrade simcore.")
        _only(root, ("version", "timeline"))
        for step in root["timeline"].elements():
            actions = [key.lower() for key, _ in step.items() if key.lower() in _ACTIONS]
            if len(actions) > 1:
                step.refuse(f"it has both {actions[0]} and {actions[1]}", "Give each its own step.")
            _only(step, ("at", *actions, *(_ACTIONS[actions[0]] if actions else _ACTIONS)))
            if not actions:
                step.refuse("the step does nothing", f"Add one of {', '.join(_ACTIONS)}.")
            yield read_span(step["at"].required("Say when, as in `at: 90s`.")), actions[0], step

    def _read(self, at: int, action: str, step: Cursor) -> Iterator[steps.TimelineStep]:
        subject, when = step[action].required(), (at, str(step.origin))
        length = read_span(step["for"]) if step["for"] else None
        if length == 0:
            step["for"].refuse("a failure cannot last no time", "Give a time, or leave `for` out.")
        if action == "auto_mnnvl":
            yield steps.SetAutoMnnvl(*when, subject.flag())
        elif action == "add_node":
            yield from self._add_nodes(when, subject)
        elif action == "fail_node":
            if (name := subject.text()) not in self._nodes:
                subject.refuse(
                    f"the cluster has no node {shown(name)} by then",
                    _among(name, sorted(self._nodes)),
                )
            yield steps.FailNode(*when, name, length)
        else:
            inline = isinstance(subject.value, dict) and action in ("submit", "update")
            entry = self._jobs.inline(subject) if inline else self._jobs.find(subject)
            yield self._of_job(when, action, step, entry, length)

    def _of_job(
        self,
        when: tuple[int, str],
        action: str,
        step: Cursor,
        entry: IndexedJob,
        length: int | None,
    ) -> steps.TimelineStep:
        job, subject = entry.job, step[action]
        if action == "fail_compute_domain":
            if not job.is_service:
                subject.refuse(
                    f"Grove makes no ComputeDomain for the {job.kind} {title(job)}",
                    "Name a PodCliqueSet.",
                )
            return steps.FailDomains(*when, job.key, step["replica"].optional_whole(), length)
        if action == "submit":
            if job.key in self._live:
                subject.refuse(
                    f"{title(job)} is already submitted by then",
                    "Delete it first, or use `update`.",
                )
            self._live.add(job.key)
            self._jobs.known[job.key] = entry
            return steps.Submit(*when, job, entry.traffic)
        if job.key not in self._live:
            subject.refuse(
                f"{title(job)} is not submitted by then, or is deleted",
                "Check the times of its steps.",
            )
        if action == "delete":
            self._live.remove(job.key)
            self._jobs.known[job.key] = self._jobs.written.get(job.key, entry)
            return steps.Delete(*when, job.key)
        if action in ("suspend", "resume"):
            if job.is_service:
                subject.refuse(f"a {job.kind} cannot be suspended", "Scale it to 0 instead.")
            return steps.Suspend(*when, job.key, action == "suspend")
        if action == "fail_worker":
            cause = step["cause"].word("crashed", "evicted", "deleted")
            return steps.FailWorker(*when, job.key, *_victim(entry, step), cause)
        return self._update(when, action, step, entry)

    def _update(
        self, when: tuple[int, str], action: str, step: Cursor, entry: IndexedJob
    ) -> steps.Update:
        jobs, key, summary = self._jobs, entry.job.key, "its manifest is updated"
        if action == "scale":
            count = step["replicas"].required("Say how many.").whole(most=MAX_JOB_PODS)
            entry, summary = jobs.scaled(entry, count, step), f"it is scaled to {count:,}"
        elif step["patch"] or not isinstance(step[action].value, dict):
            patch = step["patch"].required("Add the fields that change, as for `kubectl patch`.")
            entry = jobs.patched(entry, {key: field.value for key, field in patch.items()}, step)
        if not (refusal := changed_choice(jobs.known[key].job, entry.job)):
            jobs.known[key] = entry
        return steps.Update(*when, key, entry.job, entry.traffic, summary, refusal)

    def _add_nodes(self, when: tuple[int, str], subject: Cursor) -> Iterator[steps.TimelineStep]:
        if isinstance(subject.value, dict | list):
            lines = subject.document.lines
            for part in subject.path:
                lines = lines and lines[part][1]
            document = replace(subject.document, data=subject.value, lines=lines)
            nodes, warnings = onboarding.read_nodes(document, self._grown, self._pod)
            self.warnings += warnings
            verdicts = [(node, self._grown.refusal(node)) for node in nodes]
            admitted = (node for node, refusal in verdicts if not refusal)
            self._grown = replace(self._grown, nodes=(*self._grown.nodes, *admitted))
        elif (name := subject.text()) in self._described:
            verdicts = [self._described[name]]
        else:
            fix = f"{_among(name, list(self._described))} Or write an addNode document here."
            subject.refuse(f"no file describes a node {shown(name)}", fix)
        for node, refusal in verdicts:
            if node.name in self._nodes:
                subject.refuse(
                    f"the node {shown(node.name)} is in the cluster by then", "Give it another id."
                )
            if len(self._nodes) >= MAX_CLUSTER_NODES:
                subject.refuse(f"the cluster would pass {MAX_CLUSTER_NODES:,} nodes", "Add fewer.")
            if not refusal:
                self._nodes.add(node.name)
            yield steps.AddNode(*when, node, refusal)


def _only(section: Cursor, keys: Sequence[str]) -> None:
    seen = set()
    for key, value in section.items():
        if key.lower() not in keys:
            value.refuse("there is no such key here", _among(key, keys, len(keys)))
        if key.lower() in seen:
            value.refuse("this key is given twice", "Remove one; letter case does not count.")
        seen.add(key.lower())


def _among(word: str, choices: Sequence[str], most: int = 0) -> str:
    guess = nearest(word, choices)
    return (
        f"Did you mean {guess}?"
        if guess
        else f"Choose from {', '.join(choices) if most else listed(choices) or 'none'}."
    )


def _victim(entry: IndexedJob, step: Cursor) -> tuple[int, str]:
    """The replica and the pod. By default it is the first that does the work."""
    job = entry.job
    if not job.replicas:
        step.refuse(f"{title(job)} has no replicas by then", "Scale it up first.")
    replica = step["replica"].whole(most=job.replicas - 1)
    ordered = sorted(
        job.pods, key=lambda pods: (pods.role == "launcher", not pods.gpus, not pods.ranks)
    )
    names = [name for pods in ordered for name in pod_names(job, replica, pods)]
    wanted = step["pod"].text(names[0]).lower()
    found = [name for name in names if name == wanted] or [
        name for name in names if name.endswith(f"-{wanted}")
    ]
    if len(found) != 1:
        cause = f"{title(job)} has {'several pods like' if found else 'no pod'} {shown(wanted)}"
        step["pod"].refuse(cause, f"Choose from {listed(found or names)}.")
    return replica, found[0]

"""Settings of a job that stand where nothing reads them, as after a wrong indentation."""

from collections.abc import Iterator

from simcore.cluster.jobs import DURATION, GPU, ITERATIONS, STARTUP, WORKLOAD
from simcore.io.cursor import Cursor, peek

_CHOICES = ("grove.io/mnnvl-group", "grove.io/auto-mnnvl")
_TRAFFIC = (WORKLOAD, ITERATIONS, DURATION)
ANNOTATIONS = (*_CHOICES, *_TRAFFIC, STARTUP)
_PARTS = ("cliques", "podcliquescalinggroups")  # of a set, with annotations of their own
_OF_POD = ("nodeselector", "affinity")


def check_misplaced_fields(root: Cursor, *, is_set: bool) -> None:
    """Raises `InputError` for what Kubernetes would refuse too, and warns of the rest."""
    for parent, section in _sections(root):
        path = tuple(str(part).lower() for part in section.path[len(root.path) :])
        if path[-1] in ("labels", "annotations"):
            for key, value in section.items():
                remark = _unread(key.lower(), path, is_set)
                if remark and (
                    path == ("metadata", "annotations")
                    or peek(root.value, "metadata", "annotations", key) != value.value
                ):
                    value.warn("ANNOTATION_IGNORED", remark)
        elif isinstance(peek(section.value, "containers"), list):
            _check_pod(parent, section)


def _sections(field: Cursor) -> Iterator[tuple[Cursor, Cursor]]:
    """Every section below `field`, after its parent."""
    children = field.elements() if isinstance(field.value, list) else [c for _, c in field.items()]
    for child in children:
        if isinstance(child.value, dict):
            yield field, child
        if isinstance(child.value, dict | list):
            yield from _sections(child)


def _unread(key: str, path: tuple[str, ...], is_set: bool) -> str | None:
    if key not in ANNOTATIONS:
        is_typo = key.startswith("grove.io") and "nvl" in key and path[-1] == "annotations"
        return f"this is ignored; the annotation is {_CHOICES[0]}" if is_typo else None
    if key in _CHOICES and not is_set:
        return "only a PodCliqueSet has this; other jobs claim a ComputeDomain themselves"
    if path[-1] == "labels":
        return "this is ignored as a label; move it to `annotations`"
    on_part = len(path) > 4 and path[2] in _PARTS and path[4:-1] in ((), ("metadata",))
    if path == ("metadata", "annotations") or (on_part and key not in _TRAFFIC):
        return None
    return "this is ignored here; move it to the job's `metadata.annotations`"


def _check_pod(parent: Cursor, spec: Cursor) -> None:
    containers = [item for item in spec["containers"].elements() if isinstance(item.value, dict)]
    around = [parent] if isinstance(parent.value, dict) else []
    for section in (*around, *containers):
        for key, value in section.items():
            if key.lower() in _OF_POD:
                value.refuse("this is a field of the pod", "Move it beside `containers`.")
    for section in (*around, spec, *containers):
        for path in (("limits",), ("resources", "limits")):
            is_home = len(path) == 2 and section in containers
            if not is_home and peek(section.value, *path, GPU) is not None:
                section[path[0]].refuse(
                    "no container asks for these GPUs", "Move them to a container's `resources`."
                )

"""Turns the arguments of `simrun job submit` into things that the service has."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from simcore import api, presets
from simcore.cli import options
from simcore.cli.terminal import say, warn
from simcore.client import Client, ServiceError
from simcore.errors import CodedWarning, InputError, SimcoreError, read_warnings
from simcore.io.documents import read_document
from simcore.io.file_types import name_of_bytes, name_of_data
from simcore.io.text import to_text
from simcore.model.pod import Pod, with_graph_file, with_overrides

_HEAD_BYTES = 2**16
_MANIFEST = re.compile(r"""(?im)^[^#\n]*\bapiVersion["']?\s*:|^[{\s"']{0,9}timeline["']?\s*:""")
_JOB_KINDS = ("mpijob", "trainjob", "podcliqueset")


def is_run(sources: tuple[str, ...]) -> bool:
    return len(sources) == 2 and not any(map(_holds_manifests, sources))


def _is_study(sources: tuple[str, ...]) -> bool:
    if len(sources) == 1 and os.path.isfile(sources[0]) and not _holds_manifests(sources[0]):
        with suppress(SimcoreError):
            return name_of_data(read_document(sources[0]).data) == "a study file"
    return False


@contextmanager
def sent(
    client: Client,
    sources: tuple[str, ...],
    pod: str | None,
    workload: str | None,
    overrides: tuple[str, ...],
    reading: dict[str, Any],
    keep: bool,
    **request: Any,
) -> Iterator[dict[str, Any]]:
    """The arguments of `Client.submit`. A run has its own copies, so uploads are then removed."""
    if is_run(sources):
        if pod or workload:
            raise InputError("--pod and --workload go with manifests.", "Leave them out.")
        pod, workload = sources
    elif _is_study(sources):
        request["study"] = sources[0]
    else:
        request["manifests"], name = _manifests(sources)
        request["name"] = request["name"] or name
        if overrides and not pod:
            raise InputError("--set needs a pod to change.", "Name one with --pod.")
    placement = api.placement(request["mapping"])
    request["mapping"] = placement if isinstance(placement, str | None) else list(placement)
    with ExitStack() as stack:

        def temporary(noun: str, id: str, delete: Callable[[str], None]) -> str:
            if keep:
                say(f"The {noun} is kept as {id}.", error=True)
            else:
                stack.callback(_remove, noun, id, delete)
            return id

        if pod and (overrides or os.path.lexists(pod)):
            made = client.create_pod(_pod(client, pod, overrides))
            pod = temporary("pod", made.id, client.delete_pod)
        elif pod:
            pod = _known(client.get_pod, pod.lower(), pod, "pod")
        if workload and (files := _files(workload, "replicate" in reading)):
            uploaded = client.upload_workload(files, **reading)
            warn(read_warnings(uploaded.summary))
            workload = temporary("workload", uploaded.id, client.delete_workload)
        elif reading:
            raise InputError("Options for reading apply to a local trace.", "Leave them out.")
        elif workload:
            workload = _known(client.get_workload, workload.lower(), workload, "workload")
        yield request | {"pod": pod, "workload": workload}


def _remove(noun: str, id: str, delete: Callable[[str], None]) -> None:
    try:
        delete(id)
    except SimcoreError as error:
        text = f"The uploaded {noun} {id} stays on the service. {error.message}"
        warn([CodedWarning("UPLOAD_NOT_REMOVED", text, kind=noun, id=id, cause=error.code)])


def _known(get: Callable[[str], Any], id: str, written: str, noun: str) -> str:
    try:
        return str(get(id).id)
    except (InputError, ServiceError) as error:
        if error.code not in ("NOT_FOUND", InputError.code):
            raise
    raise InputError(
        f"{written}: there is no such file, and the service has no such {noun}.",
        "Check the path or the id. `simrun presets` lists the bundled names.",
    )


def _pod(client: Client, source: str, overrides: tuple[str, ...]) -> Pod:
    if os.path.lexists(source):
        return options.read_pod(source, overrides)
    design = client.get_pod(_known(client.get_pod, source.lower(), source, "pod"))
    return with_graph_file(with_overrides(Pod(**design.spec), overrides))


def _files(source: str, replicate: bool) -> Path | list[Path] | None:
    """What `simrun run` would read for WORKLOAD; None if it names nothing here."""
    from simcore.bindings.trace_files import trace_files

    path = Path(source)
    if source in presets.workload_names() and not path.exists():
        return None
    if files := trace_files(path, replicate=replicate):
        return files
    if path.is_dir():
        api.load_workload(path)  # it says what is wrong with the folder, and nothing is sent
    return path if os.path.lexists(path) else None


def _holds_manifests(source: str) -> bool:
    """By the start of each file: a broken manifest counts too, and a large trace costs little."""
    path = Path(source)
    if source == "-" or (os.path.exists(path) and not (path.is_file() or path.is_dir())):
        return True
    for file in path.iterdir() if os.path.isdir(path) else [path]:
        with suppress(OSError):
            if file.is_file():
                with file.open("rb") as stream:
                    head = stream.read(_HEAD_BYTES)
                if not name_of_bytes(head) and _MANIFEST.search(to_text(head, "replace")):
                    return True
    return False


def _manifests(sources: tuple[str, ...]) -> tuple[dict[str, str], str]:
    """Their texts, with those of the workload files that they name; and a name for it all."""
    from simcore.bindings.kubernetes.loading import parse_documents
    from simcore.bindings.onboarding import code_policy
    from simcore.bindings.stripping.gathering import gather_texts
    from simcore.io.cursor import peek
    from simcore.scenario.inputs import unread_entries

    if len(sources) == 1 and sources[0].lower() in presets.pod_names():
        raise InputError(f"{sources[0]} is a pod.", "Give a WORKLOAD after it.")
    texts = gather_texts(sources)
    warn(unread_entries(sources))
    jobs = [
        peek(document.data, "metadata", "name")
        for name, text in texts.items()
        if not code_policy(name, text)
        for document in parse_documents(text, name)
        if str(peek(document.data, "kind")).lower() in _JOB_KINDS
    ]
    first = Path(sources[0]).resolve().name if sources[0] != "-" else "scenario"
    name = jobs[0] if len(jobs) == 1 and isinstance(jobs[0], str) else first
    return texts, "".join(filter(str.isprintable, name))[:200] or "scenario"

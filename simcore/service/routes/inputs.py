"""Puts only what a run reads into the artifact store, and gives out no more than that.

Runs from before inputs were stripped keep theirs, and run on them. What is given out of such an
input, or of an output that quotes it, is a stripped copy, made when it is first asked for.
"""

import io
import json
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from simcore.bindings.onboarding.policies import uri_name
from simcore.errors import ValidationError
from simcore.service.http_errors import HttpError
from simcore.service.routes.calls import Call
from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import Row
from simcore.service.store.store import attach, attached
from simcore.service.store.tables import runs
from simcore.service.workers.archives import HEAD_BYTES, is_archive
from simcore.service.workers.attempt import INPUT, LOG, MANIFESTS, WORKLOAD
from simcore.service.workers.stripping import STRIPPED

IS_STRIPPED = "manifests_stripped"  # a key of a run's job
_STRIPPED_ARCHIVE = ".trace-only.zip"
_COPY = "stripped/"
_WITH_WARNINGS = ("result.json", "report.html", LOG)
# What 0.1.0 stored has no warning codes, so the quotations are found by the words around them.
_QUOTED_URL = re.compile(rb"(?<=the policy )\w+://\S+(?=(?: \(for [^\n]{0,200}?\))? is code)")
_QUOTED_WORD = re.compile(
    rb"(?<=: what )(?!\$[\w(){}?]+ stands)[^\n]{1,240}?(?= stands for is not)"
)


def put_stripped(call: Call, job: dict[str, Any], inputs: dict[str, Blob]) -> tuple[Blob, Any]:
    """The output of a task that strips, and its answer. Nothing is kept if it refuses."""
    with (
        call.service.tasks.done(job, inputs) as (answer, output),
        (output / STRIPPED).open("rb") as file,
    ):
        return call.store.artifacts.put(call.tenant_id, file), answer


def put_workload(call: Call, name: str, file: IO[bytes]) -> dict[str, Blob]:
    """An upload as a workload's artifact. Of an archive, that is only the trace's files."""
    file.seek(0)
    if not is_archive(file.read(HEAD_BYTES)):
        return {WORKLOAD + name: call.store.artifacts.put(call.tenant_id, file)}
    file.seek(0)
    blob = _put_trace(call, name, iter(lambda: file.read(HEAD_BYTES), b""))
    return {_trace_name(name): blob}


def downloadable(
    call: Call, run: Row, blobs: dict[str, Blob], only: str | None = None
) -> dict[str, Blob]:
    """A run's artifacts, or `only` one. An input that cannot be stripped is withheld."""
    shown = {
        name: blob
        for name, blob in blobs.items()
        if only in (None, name) and not name.startswith(_COPY)
    }
    for name in [name for name in shown if name.startswith(INPUT) or name in _WITH_WARNINGS]:
        if _COPY + name in blobs:
            shown[name] = blobs[_COPY + name]
        elif not _is_stripped(call, run, name, blobs[name]):
            del shown[name]
            with suppress(ValidationError):
                shown[name] = _attach_copy(call, run, name, blobs[name])
    return dict(sorted(shown.items()))


def redacted(run: Row, content: bytes) -> bytes:
    """A result, log or report, without what the warnings of an unstripped scenario quoted."""
    if run.kind != "scenario" or IS_STRIPPED in run.job:
        return content
    content = _QUOTED_URL.sub(
        lambda url: uri_name(url[0].decode(errors="replace")).encode(), content
    )
    return _QUOTED_WORD.sub(b"a variable", content)


def attach_late(call: Call, run: Row, name: str, blob: Blob) -> None:
    """Add an artifact that is made on demand, unless another request has added it meanwhile."""
    with call.store.db.write() as db:
        expires = call.find(db, runs, run.id, "run").expires
        if name not in attached(db, run.id):
            attach(db, run.id, {name: blob}, expires)


def _is_stripped(call: Call, run: Row, name: str, blob: Blob) -> bool:
    if name == MANIFESTS:
        return IS_STRIPPED in run.job
    if name.endswith(_STRIPPED_ARCHIVE):
        return True
    if name in _WITH_WARNINGS and (run.kind != "scenario" or IS_STRIPPED in run.job):
        return True
    try:
        if name in _WITH_WARNINGS:
            return redacted(run, content := call.store.artifacts.read(blob.address)) == content
        return not is_archive(next(call.store.artifacts.pieces(blob.address)))
    except HttpError:  # it is damaged, so it can be listed, and a download is refused
        return True


def _attach_copy(call: Call, run: Row, name: str, blob: Blob) -> Blob:
    if name == MANIFESTS:
        texts = json.loads(call.store.artifacts.read(blob.address))
        copy, _ = put_stripped(call, {"task": "strip_manifests", "texts": texts}, {})
    elif name in _WITH_WARNINGS:
        content = redacted(run, call.store.artifacts.read(blob.address))
        copy = call.store.artifacts.put(call.tenant_id, io.BytesIO(content))
    else:
        copy = _put_trace(call, name.rpartition("/")[2], call.store.artifacts.pieces(blob.address))
    attach_late(call, run, _COPY + name, copy)
    return copy


def _put_trace(call: Call, name: str, pieces: Iterable[bytes]) -> Blob:
    with tempfile.TemporaryDirectory(prefix="task-", dir=call.store.work) as folder:
        with (archive := Path(folder, name).absolute()).open("wb") as file:
            file.writelines(pieces)
        return put_stripped(call, {"task": "strip_archive", "archive": str(archive)}, {})[0]


def _trace_name(name: str) -> str:
    return f"{WORKLOAD}{name.partition('.')[0][:180] or 'workload'}{_STRIPPED_ARCHIVE}"

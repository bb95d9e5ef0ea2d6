"""A worker's part in stripping inputs: each task writes what may be kept to its output folder."""

import json
from pathlib import Path
from typing import Any

from simcore.service.workers.archives import unpacked_here
from simcore.service.workers.attempt import MANIFESTS, Attempt

STRIPPED = "stripped"  # the name of the output


def strip_manifests(job: dict[str, Any], attempt: Attempt) -> None:
    """Of `job["texts"]`. They become the job's own input too, for a check that follows."""
    from simcore.bindings.stripping import strip_scenario

    content = json.dumps(strip_scenario(job["texts"]))
    (attempt.job / MANIFESTS).parent.mkdir(exist_ok=True)
    for file in (attempt.output / STRIPPED, attempt.job / MANIFESTS):
        file.write_text(content)


def strip_archive(job: dict[str, Any], attempt: Attempt) -> None:
    """Packs the trace's files of `job["archive"]` again, under the folder that names the trace."""
    from simcore.bindings.trace_files import pack, workload_files

    with unpacked_here(Path(job["archive"]), attempt.path, job["unpacked_limit_bytes"]) as source:
        files = workload_files(source) if source.is_dir() else [source]
        with (attempt.output / STRIPPED).open("wb") as packed:
            pack({file.as_posix(): file for file in files}, packed)

"""A job's folder, through which the service and a worker talk. A worker needs nothing else.

job.json  log.txt  input/…     by the service; every attempt adds to the log
kept/…                         by the worker: what a later attempt goes on from
N/                             attempt N
  progress.json  output/…      by the worker
  outcome.json                 likewise, and last
  launch.json  lock  pid       by the launcher
  stderr.txt                   what the worker and its launcher print, which no tenant sees as it is
"""

import json
import os
import re
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from simcore.io.atomic import atomic_file

INPUT, LOG, STDERR = "input/", "log.txt", "stderr.txt"
WORKLOAD, MANIFESTS = f"{INPUT}workload/", f"{INPUT}manifests.json"
POINTS, JOURNAL = "points.json", "study.journal"  # of a study, in `kept`

_LAST_BYTES, _ROOM_BYTES = 2**13, 2**20
_FOLDERS = re.compile(r"""(?<=["'])/[^"'\n]*/|(?<![\w.])/\S*/""")


def without_folders(text: str) -> str:
    """For a tenant to read: of each of the server's paths, only the file's name."""
    return _FOLDERS.sub("", text)


@dataclass(frozen=True)
class Attempt:
    path: Path

    @property
    def job(self) -> Path:
        return self.path.parent

    @property
    def output(self) -> Path:
        return self.path / "output"

    @property
    def kept(self) -> Path:
        """Its files become artifacts too, however the run ends."""
        return self.job / "kept"

    def read(self, name: str) -> Any:
        """`progress` or `outcome`; None if it has not been written."""
        try:
            return json.loads((self.path / f"{name}.json").read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):  # or emptied by a power cut
            return None

    def write(self, name: str, **content: Any) -> None:
        with atomic_file(self.path / f"{name}.json", sync=False) as file:
            file.write(json.dumps(content).encode())

    def log(self, text: str) -> None:
        with (self.job / LOG).open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {text}\n")

    def stderr_tail(self) -> str:
        try:
            with (self.path / STDERR).open("rb") as file:
                if file.seek(max(file.seek(0, os.SEEK_END) - _LAST_BYTES, 0)):
                    file.readline()  # half a path would not be known for one
                return file.read().decode(errors="replace").strip()
        except FileNotFoundError:
            return ""

    def check_room(self) -> None:
        """Raise what a worker met that had no room to say so. Free space would not show a quota."""
        self.job.mkdir(exist_ok=True)
        with tempfile.TemporaryFile(dir=self.job) as file:
            file.write(os.urandom(_ROOM_BYTES))
            file.flush()

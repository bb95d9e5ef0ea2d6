"""What an operator may set. The help of `simrun serve` explains each."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

GIB = 2**30
SECRET, SQLITE, ARTIFACTS = "secret.key", "simcore.db", "artifacts"  # in the data folder


@dataclass(frozen=True)
class Settings:
    data: Path
    database_url: str | None = field(default=None, repr=False)  # by default SQLite, in `data`
    secret_file: Path | None = None  # by default in `data`
    launcher: Literal["local", "mpiexec", "slurm"] = "local"
    sbatch_options: tuple[str, ...] = ()
    workers: int = field(default_factory=lambda: max(5, os.cpu_count() or 1))  # runs at once
    processes: int = 1  # the most for one run
    time_limit_s: float = 3600
    memory_limit_bytes: int = 8 * GIB  # of each process
    attempts: int = 5  # of a run whose process is killed
    upload_limit_bytes: int = 4 * GIB
    requests_per_s: float = 200  # of each tenant
    keyless_requests_per_s: float = 10  # of each address
    proxies: tuple[str, ...] = ()  # the addresses and networks whose X-Forwarded-* is believed
    keep_days: float = 30

    @property
    def secret_path(self) -> Path:
        return self.secret_file or self.data / SECRET

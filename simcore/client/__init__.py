"""A client of `simrun serve`, blocking or for asyncio.

    with Client("https://sim.example.com", key) as client:
        run = client.wait(client.submit("ualink-72", "moe", seed=7))
        client.download(run, "result.h5", "run.h5")

The names in `__all__` are public and stay, as do the types of what their methods return.
"""

from simcore.client.async_client import AsyncClient
from simcore.client.blocking import Client
from simcore.client.errors import ServiceError
from simcore.protocol import (
    Artifact,
    Design,
    Event,
    Key,
    NewKey,
    Presets,
    Problem,
    Run,
    Session,
    StudyPoint,
    Validation,
    WorkloadInfo,
)

__all__ = [
    "Artifact",
    "AsyncClient",
    "Client",
    "Design",
    "Event",
    "Key",
    "NewKey",
    "Presets",
    "Problem",
    "Run",
    "ServiceError",
    "Session",
    "StudyPoint",
    "Validation",
    "WorkloadInfo",
]

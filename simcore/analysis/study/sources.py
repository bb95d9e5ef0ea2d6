"""What the names in a study stand for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from simcore import api, presets
from simcore.model.mapping import Placement
from simcore.model.pod import Pod
from simcore.model.transformer import Transformer
from simcore.model.workload import Workload
from simcore.workloads.llm.software import Profile, read_profiles


class Sources(Protocol):
    are_files: bool  # whether a pod's field may name a file too

    def pod(self, name: str) -> Pod: ...
    def model(self, name: str) -> Transformer: ...
    def profiles(self, name: str | None) -> Sequence[Profile]: ...
    def workload(self, name: str) -> Workload: ...
    def placement(self, name: str) -> Placement: ...


class Files:
    """The files beside a study's own, or else the presets."""

    are_files = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.paths: list[Path] = []  # of those that were named

    def _named(self, name: str) -> str:
        if path := presets.file_beside(self._folder, name):
            self.paths.append(path)
        return str(path or name)

    def pod(self, name: str) -> Pod:
        return api.load_pod(self._named(name))

    def model(self, name: str) -> Transformer:
        return api.load_model(self._named(name))

    def profiles(self, name: str | None) -> Sequence[Profile]:
        return read_profiles(name and self._named(name))

    def workload(self, name: str) -> Workload:
        return api.load_workload(self._named(name))

    def placement(self, name: str) -> Placement:
        return api.placement(self._named(name))

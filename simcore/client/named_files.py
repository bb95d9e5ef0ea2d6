"""A plan or a study with the content of the local files that it names."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from simcore import presets
from simcore.bindings.huggingface import read_config
from simcore.client.access import StrPath
from simcore.client.requests import plain
from simcore.io.cursor import peek
from simcore.io.documents import find_key, read_document
from simcore.model.pod import read_pod
from simcore.protocol import Design, WorkloadInfo


class NamedFiles:
    """What is wrong with the plan or the study itself is left for the service to name."""

    def __init__(
        self, plan: Mapping[str, Any] | None, study: StrPath | Mapping[str, Any] | None
    ) -> None:
        self._folder, self.files = Path(), dict[str, Any]()
        self.workloads: list[tuple[dict[Any, Any], Any, Path]] = []  # a job, its key, the file
        if study is not None and not isinstance(study, Mapping):
            self._folder, title = Path(study).parent, Path(study).stem
            study = read_document(study).data
            if isinstance(study, dict) and find_key(study, "title") is None:
                study["title"] = title
        self.plan, self.study = plain(plan), plain(study)
        for entry, key, path in self._named(self._entries("pods"), "pod"):
            self.files[entry[key]] = plain(read_pod(path))
        for entry, key, path in self._named([self.plan, *self._entries("jobs")], "model"):
            config = read_document(path / "config.json" if path.is_dir() else path).data
            name = read_config(path).name
            entry[key] = name if self.files.setdefault(name, config) == config else entry[key]
            self.files[entry[key]] = config
        self.workloads += self._named(self._entries("jobs"), "workload")

    def _entries(self, section: str) -> list[Any]:
        listed = peek(self.study, section)
        if section == "pods" and isinstance(listed, list):
            listed[:] = [each if isinstance(each, dict) else {"pod": each} for each in listed]
        return listed if isinstance(listed, list) else []

    def _named(self, entries: list[Any], name: str) -> Iterator[tuple[dict[Any, Any], Any, Path]]:
        for entry in entries:
            if isinstance(entry, dict) and (key := find_key(entry, name)):
                if isinstance(value := entry[key], Design | WorkloadInfo):
                    entry[key] = value.id
                elif isinstance(value, str | Path) and (
                    path := presets.file_beside(self._folder, str(value))
                ):
                    entry[key] = str(value)
                    yield entry, key, path

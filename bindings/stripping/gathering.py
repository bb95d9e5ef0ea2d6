"""Reads a scenario's files and folders into texts, with the workload files that they name."""

import os
from collections.abc import Iterable
from contextlib import suppress

from simcore.bindings.kubernetes.loading import parse_documents, read_texts
from simcore.bindings.stripping import workload_paths
from simcore.errors import InputError, option
from simcore.io.documents import Document, parse_document
from simcore.io.file_types import name_of_data
from simcore.io.text import read_text


def gather_texts(sources: Iterable[str]) -> dict[str, str]:
    """By the files' names, and not yet stripped."""
    texts: dict[str, str] = {}
    named: dict[str, str] = {}  # each workload's path, with the manifest that names it
    for source in sources:
        found = 0
        for name, text in read_texts(source, None):
            documents = _documents(text, name)
            if documents == [] and os.path.isdir(source):
                continue
            texts[name], found = text, found + 1
            named |= {
                path: name for document in documents or () for path in workload_paths(document)
            }
        if not found:
            raise InputError(f"{source} holds no YAML or JSON file.", "Check the path.")
    given = set(map(os.path.normpath, texts))
    for path, manifest in named.items():
        if path not in given and os.path.isfile(path):
            texts[path] = _workload_text(path, manifest)
    return texts


def _documents(text: str, name: str) -> list[Document] | None:
    """None for Python, and for a broken file, which `strip_scenario` reports."""
    with suppress(InputError):
        if not name.lower().endswith(".py"):
            return parse_documents(text, name)
    return None


def _workload_text(path: str, manifest: str) -> str:
    """A manifest must not be able to send just any file off this machine."""
    with suppress(InputError):
        text = read_text(path)
        if name_of_data(parse_document(text, path).data) == "a workload file":
            return text
    raise InputError(
        f"{manifest} names {path}, which is no readable workload file.",
        f"Check it with `simrun inspect`. Give a trace with {option('workload')} instead.",
    )

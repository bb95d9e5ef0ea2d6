"""A scenario's folder: scenario.json, and a result file for each replica."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from simcore.errors import InputError, read_warnings
from simcore.io.atomic import check_folder, write_together
from simcore.io.markers import listed_results, written_by
from simcore.io.overwrite import Guard
from simcore.io.text import to_text
from simcore.scenario.scenario_schema import FORMAT, FORMAT_VERSION, Saved

if TYPE_CHECKING:
    from simcore.api import StrPath
    from simcore.results.result import Result

JSON_NAME = "scenario.json"

_RESULT = re.compile(r"[a-z0-9-]+_[a-z0-9-]+_\d+(_\d+)?\.h5")  # NAMESPACE_JOB_REPLICA.h5


def is_scenario(path: StrPath) -> bool:
    """Whether the path is a scenario's folder, or a file that starts as its document does."""
    if os.path.isdir(path):
        return os.path.isfile(Path(path, JSON_NAME))
    if not os.path.isfile(path):
        return False
    with Path(path).open("rb") as file:
        head = file.read(512)
    return f'"{FORMAT}"' in to_text(head, "ignore")


def read_saved(path: StrPath) -> Saved:
    """From the folder or the file. Raises `InputError`."""
    file = Path(path, JSON_NAME) if os.path.isdir(path) else Path(path)
    try:
        document = msgspec.json.decode(to_text(file.read_bytes()))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError("it is something else")
        if (version := document.get("format_version")) != FORMAT_VERSION:
            raise InputError(
                f"{file} has the format {version!r:.20}, and this simcore reads {FORMAT_VERSION}.",
                "Upgrade simcore.",
            )
        saved = msgspec.convert(document, Saved)
        read_warnings(document)  # one code for each
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        RecursionError,
        msgspec.MsgspecError,
    ) as error:
        raise InputError(
            f"{file} is not what `simrun scenario -o` writes: {error}.",
            "Run the scenario again, into another folder.",
        ) from None
    return saved


def check_destination(folder: StrPath, guard: Guard) -> None:
    """Raise `InputError` if a file that a scenario may write is not this writer's to replace."""
    check_folder(folder)
    for file in sorted(Path(folder).glob("*")):
        if file.name == JSON_NAME or _RESULT.fullmatch(file.name):
            guard.check(file)


def write_folder(
    folder: StrPath, document: dict[str, Any], results: Mapping[str, Result], guard: Guard
) -> None:
    from simcore.results.result_file import result_bytes

    def files() -> Iterator[tuple[str, bytes]]:
        names: dict[Result, list[str]] = {}
        for name, result in results.items():
            names.setdefault(result, []).append(name)
        for result, alike in names.items():
            content = bytes(result_bytes(result, guard.writer))
            yield from ((name, content) for name in alike)
        yield JSON_NAME, msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"

    def displaced(new: Sequence[str]) -> set[str]:
        listed = listed_results(Path(folder, JSON_NAME))
        earlier = [name for name in listed if written_by(guard.writer, Path(folder, name))]
        return guard.displaced(Path(folder), earlier, new)

    check_folder(folder)
    write_together(Path(folder), files(), displaced)

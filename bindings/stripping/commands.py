"""Masks what is not read of each container's `command`, `args` and `env`.

No grammar of its own decides that: a word stays only if the readers of command lines, asked with
and without it, give different answers.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from simcore.bindings.kubernetes.mpirun import launches
from simcore.bindings.kubernetes.pods import HELM, TRAINER_CONTAINER
from simcore.bindings.kubernetes.variables import expanded
from simcore.bindings.nccl_tests.command import find_sweeps, mentions_nccl_tests
from simcore.bindings.stripping.masking import masked
from simcore.bindings.stripping.values import MASK
from simcore.cluster.nccl import NcclSettings
from simcore.errors import CodedWarning, InputError, LimitError
from simcore.io.cursor import Cursor, peek
from simcore.io.documents import Document, find_key

_KEYS = ("command", "args", "env")
_MOST_CHARACTERS = 30_000_000  # that the readers are given for one list


@dataclass(eq=False)
class _Part:
    """One `command`, `args` or `env`, in a document that has been stripped of all else."""

    source: str = ""
    key: str = ""
    items: list[Any] = field(default_factory=list)
    lines: list["_Line"] = field(default_factory=list)  # those that it may be part of

    def __post_init__(self) -> None:
        entries = [item for item in self.items if item is not None]
        self.names = [str(peek(entry, "name")) for entry in entries] if self.key == "env" else []
        values = [peek(entry, "value") for entry in entries] if self.key == "env" else entries
        self.original = self.texts = list(map(_text, values))

    def write(self) -> None:
        """Items keep their places, since messages give their indices."""
        places = (index for index, item in enumerate(self.items) if item is not None)
        for index, text, original in list(zip(places, self.texts, self.original, strict=True)):
            item = self.items[index]
            if self.key != "env":
                self.items[index] = item if text == original else text
            elif text == MASK or (not text and original):
                self.items[index] = None
            elif text != original:
                item[find_key(item, "value")] = text
        while self.key == "env" and self.items and self.items[-1] is None:
            self.items.pop()


_Line = tuple[_Part, ...]  # a command, its args, and the lists of variables, of which the last wins
_Parts = dict[str, _Part]


def mask_commands(documents: Sequence[Document]) -> None:
    """Changes the documents' data in place."""
    sections = {
        id(section): _parts(section, document.source)
        for document in documents
        for section in _sections(document.data)
    }
    lines = [
        (section.get("command", _Part()), section.get("args", _Part()), section.get("env", _Part()))
        for section in sections.values()
    ]
    for line in (*lines, *_trainer_lines(documents, sections)):
        for part in line:
            part.lines.append(line)
    parts = [part for section in sections.values() for part in section.values()]
    answers: dict[object, list[str]] = {}  # many jobs have the same commands
    for part in parts:
        question = part.key, _inputs(part, part.texts), tuple(part.texts), tuple(part.names)
        if question not in answers:
            answers[question] = _masked(part)
        part.texts = answers[question]
    if any(peek(step, "update") for document in documents for step in _steps(document)):
        _keep_distinct(parts)
    for part in parts:
        part.write()


def _reading(words: tuple[str, ...], variables: tuple[tuple[str, str], ...]) -> Iterator[object]:
    """All that counts of one command line, with its variables filled in."""
    yield [found[0] for word in words if (found := HELM.search(word))]
    filled, nccl, differing = expanded(words, variables)
    yield differing
    yield [(name, NcclSettings.of({name: value})) for name, value in nccl if value != MASK]
    warnings: list[CodedWarning] = []
    try:
        yield from launches(Cursor(Document(words), list(words), warnings).elements(), filled)
    except InputError as error:
        yield error.message
    try:
        yield find_sweeps(filled)
    except ValueError as error:
        yield str(error)
    yield warnings, mentions_nccl_tests(filled)


def _masked(part: _Part) -> list[str]:
    characters = 0

    def readings(texts: list[str]) -> list[list[object]]:
        nonlocal characters
        inputs = _inputs(part, texts)
        for words, variables in inputs:
            characters += sum(len(word) + 10 for word in (*words, *dict(variables).values()))
        if characters > _MOST_CHARACTERS:
            raise LimitError(
                f"{part.source}: a container's `{part.key}` is too long to be stripped of secrets.",
                "Shorten it to the lines that run mpirun or nccl-tests.",
            )
        return [list(_reading(*given)) for given in inputs]

    wanted = readings(part.texts)
    return masked(part.texts, lambda texts: readings(texts) == wanted)


def _inputs(
    part: _Part, texts: list[str]
) -> tuple[tuple[tuple[str, ...], tuple[tuple[str, str], ...]], ...]:
    """The words and variables of each line that `part` is in, with `texts` in its place."""
    inputs = []
    for line in part.lines:
        values = [texts if member is part else member.texts for member in line]
        names = (name for member in line[2:] for name in member.names)
        variables = zip(names, (text for member in values[2:] for text in member), strict=True)
        inputs.append(((*values[0], *values[1]), tuple(variables)))
    return tuple(inputs)


def _trainer_lines(documents: Sequence[Document], sections: dict[int, _Parts]) -> Iterator[_Line]:
    """A TrainJob's line is merged from its runtime, its `trainer` and a timeline's patches."""
    runtimes: defaultdict[str, list[_Parts]] = defaultdict(list)
    specs: defaultdict[str, list[Any]] = defaultdict(list)  # by the name of their job
    for document in documents:
        data = document.data
        if str(peek(data, "kind")).strip().lower().endswith("trainingruntime"):
            trainers = (
                container
                for container in _sections(data)
                if peek(container, "name") == TRAINER_CONTAINER
            )
            runtimes[_name(data)] += (sections[id(container)] for container in trainers)
        specs[_name(data)].append(peek(data, "spec"))
        for step in _steps(document):
            job = peek(step, "submit") or peek(step, "update")
            name = (
                _name(job) if isinstance(job, dict) else str(job).rpartition("/")[2].strip().lower()
            )
            specs[name] += peek(job, "spec"), peek(step, "patch", "spec")
    for versions in specs.values():
        versions = [spec for spec in versions if peek(spec, "trainer") or peek(spec, "runtimeRef")]
        overrides = [sections.get(id(peek(spec, "trainer")), {}) for spec in versions]
        patches = [
            sections[id(container)]
            for container in _sections(versions)
            if peek(container, "name") == TRAINER_CONTAINER
        ]
        names = dict.fromkeys(str(peek(spec, "runtimeRef", "name")).strip() for spec in versions)
        for runtime in [parts for name in names for parts in runtimes[name]] or [{}]:
            commands, args = (
                dict.fromkeys(parts.get(key) or runtime.get(key) for parts in overrides)
                for key in _KEYS[:2]
            )
            # Which job a patch is for is not known here, so each may be the only one.
            for command, words, patched in product(commands, args, [patches, *zip(patches)]):
                layers = (runtime, *patched, *overrides)
                variables = [parts["env"] for parts in layers if "env" in parts]
                yield command or _Part(), words or _Part(), *variables


def _keep_distinct(parts: list[_Part]) -> None:
    """Numbers the masks of commands that differ, since an update of a command restarts its pods."""
    variants: defaultdict[tuple[str, ...], dict[tuple[str, ...], int]] = defaultdict(dict)
    for part in parts:
        masks = [index for index, text in enumerate(part.texts) if text != part.original[index]]
        seen = variants[(part.key, *part.texts)]
        if part.key != "env" and (number := seen.setdefault(tuple(part.original), len(seen))):
            with suppress(ValueError):
                index = max(masks or (i for i, text in enumerate(part.texts) if MASK in text))
                before, _, after = part.texts[index].rpartition(MASK)
                part.texts = [*part.texts]
                part.texts[index] = f"{before}{MASK}{number + 1}{after}"


def _sections(data: Any) -> Iterator[dict[str, Any]]:
    """Those at any depth that have a command, args or variables."""
    if isinstance(data, dict) and any(_is_part(*item) for item in data.items()):
        yield data
    if isinstance(data, dict | list):
        for child in data.values() if isinstance(data, dict) else data:
            yield from _sections(child)


def _is_part(key: str, value: Any) -> bool:
    return key.lower() in _KEYS and isinstance(value, list)


def _parts(section: dict[str, Any], source: str) -> _Parts:
    return {
        key.lower(): _Part(source, key.lower(), value)
        for key, value in section.items()
        if _is_part(key, value)
    }


def _steps(document: Document) -> list[Any]:
    steps = peek(document.data, "timeline")
    return steps if isinstance(steps, list) else []


def _name(manifest: Any) -> str:
    name = peek(manifest, "metadata", "name") or peek(manifest, "metadata", "generateName")
    return str(name).strip().rstrip("-")


def _text(value: Any) -> str:
    """As `Cursor.raw`. A section or list, which is refused, has been emptied already."""
    if isinstance(value, dict | list):
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)

"""Files, folders and standard input as documents, each with its file and line numbers."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from simcore.bindings.kubernetes.source_lines import source_lines, with_source_lines
from simcore.errors import InputError
from simcore.io.cursor import RENDER, Origin, peek
from simcore.io.documents import Document, each_document, find_key, tidy_text, tokenize
from simcore.io.record_errors import shown
from simcore.io.text import decode_text, read_text
from simcore.io.tokens import Malformed, json_tokens
from simcore.limits import MAX_DOCUMENT_BYTES, MAX_MANIFESTS
from simcore.units import format_size

STDIN = "<stdin>"
SUFFIXES = (".yaml", ".yml", ".json")
_OPEN_PIPE = re.compile(r"/(dev|proc/self)/fd/\d+")  # what a shell makes of <(command)
_BREAKS_YAML = re.compile(r"\{\{(?:.*?\}\})?|(?<=[\[,:] )\$\{\w+\}(?= *[,\]}])|(?<=\[)\$\{\w+\}")
_BLANK = re.compile(r"\s*")


def load_documents(
    paths: Iterable[str | os.PathLike[str]],
    stdin: BinaryIO | None = None,
    set_aside: Callable[[str, str], bool] = lambda name, text: False,
) -> list[Document]:
    """Every document that is not empty. `-` is `stdin`; a folder is its YAML and JSON files.

    `set_aside` sees each file's name and text first, and says whether it is something else.
    """
    documents: list[Document] = []
    aside = 0

    def read(path: str) -> Iterator[Document]:
        nonlocal aside
        for name, text in read_texts(path, stdin):
            if set_aside(name, text):
                aside += 1
            else:
                yield from parse_documents(text, name)

    for path in [os.fspath(path) for path in paths]:
        before = len(documents) + aside
        documents += islice(read(path), MAX_MANIFESTS + 1 - len(documents))
        if len(documents) > MAX_MANIFESTS:
            raise InputError(*too_many_documents(path))
        if len(documents) + aside == before:
            raise InputError(
                f"{STDIN if path == '-' else path} holds no YAML or JSON document.",
                "Check the path, and that whatever was to write it succeeded.",
            )
    return documents


def parse_documents(text: str, source: str) -> list[Document]:
    """The documents of one file, with a `List` replaced by its items. Raises `InputError`."""
    text = tidy_text(text)
    roots: list[Document] = []
    try:
        tokens = json_tokens(text) if _is_json_stream(text) else tokenize(text, source)
        for _, root in islice(each_document(tokens, source), MAX_MANIFESTS + 1):
            roots.append(root)
    except Malformed as error:
        raise _unreadable(error, text, source, len(roots) + 1) from None
    if len(roots) > MAX_MANIFESTS:
        raise InputError(*too_many_documents(source))
    if moved := source_lines(text):
        roots = [with_source_lines(root, moved) for root in roots]
    filled = [replace(d, number=n) for n, d in enumerate(roots, 1) if d.data not in (None, {})]
    if len(filled) == 1:
        filled = [replace(filled[0], number=None)]
    return [item for document in filled for item in _items(document)]


def read_texts(path: str, stdin: BinaryIO | None) -> Iterator[tuple[str, str]]:
    """The name and the text of each file that `path` stands for."""
    try:
        if path in ("-", "/dev/stdin"):
            if stdin is None and (sys.stdin is None or sys.stdin.isatty()):
                raise InputError(
                    "`-` means standard input, and nothing is piped to it.",
                    "Pipe manifests in, as from `helm template`, or give their files.",
                )
            yield STDIN, _drain(stdin or sys.stdin.buffer, STDIN)
        elif _OPEN_PIPE.fullmatch(path):
            with Path(path).open("rb") as pipe:
                yield path, _drain(pipe, path)
        elif os.path.isdir(path):
            for file in sorted(Path(path).iterdir()):
                if file.suffix.lower() in SUFFIXES and not file.name.startswith("."):
                    yield str(file), read_text(file)
        elif re.match("https?://", path):
            raise InputError(f"{path} is an address, and nothing is fetched.", "Download it first.")
        else:
            yield path, read_text(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions."
        ) from None


def _drain(stream: BinaryIO, source: str) -> str:
    content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{source} is longer than {format_size(MAX_DOCUMENT_BYTES)}, the limit for one file.",
            "Leave out the objects that are not jobs, or save it as several files.",
        )
    return decode_text(content, source)


def _is_json_stream(text: str) -> bool:
    """Whether the text is JSON objects one after another, as `jq` writes them."""
    decoder, at = json.JSONDecoder(parse_int=str), 0
    try:
        while (blank := _BLANK.match(text, at)) and text.startswith("{", blank.end()):
            _, at = decoder.raw_decode(text, blank.end())
    except (ValueError, RecursionError):
        return False
    return not text[at:].strip()


def _items(document: Document) -> Iterator[Document]:
    """The objects in a `List`, an `MPIJobList` or a bare list; anything else as it is."""
    data, lines = document.data, document.lines
    kind = str(peek(data, "kind")).lower()
    if kind.endswith("list") and (key := find_key(data, "items")):
        if isinstance(data[key], list | None):
            data, lines = data[key] or [], lines[key][1] if lines else None
    elif not isinstance(data, list) or not any(peek(item, "apiVersion") for item in data):
        data = None
    if not isinstance(data, list):
        yield document
        return
    for index, item in enumerate(data):
        if item is not None:
            yield from _items(replace(document, data=item, lines=lines and lines[index][1]))


def _unreadable(error: Malformed, text: str, source: str, number: int) -> InputError:
    """A template is seldom valid YAML, so look for one where the parser gave up."""
    line, cause, fix = error.args
    lines = text.split("\n")
    for at in (line, line - 1):
        written = lines[at - 1][:1000].partition(" #")[0] if 0 < at <= len(lines) else ""
        if (found := _BREAKS_YAML.search(written)) and not written.startswith("#"):
            key = re.search(r"([\w./-]+)[\"']?:\s[^:]*$", written[: found.start()])
            line, fix = at, RENDER
            cause = f"{key[1] + ': ' if key else ''}{shown(found[0])} is an unrendered template"
            break
    return InputError(f"{Origin(source, number if number > 1 else None, line)}: {cause}.", fix)


def too_many_documents(source: str) -> tuple[str, str]:
    """The message and the fix."""
    return (
        f"{source}: there are more documents than the limit of {MAX_MANIFESTS:,}.",
        "Leave out the objects that are not jobs.",
    )

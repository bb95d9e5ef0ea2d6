"""Validation that FastAPI lacks: unknown options, repeated keys, large bodies, cut-off forms."""

import json
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from simcore.limits import MAX_DOCUMENT_DEPTH, MAX_RANKS
from simcore.service.http_errors import HttpError, bad_request

MOST_FILES = 900  # each may hold a file descriptor; an archive takes more
_MOST_VALUES = 20_000
_LISTS = ("groups",)  # options that are given once for each item


async def reject_ambiguous(request: Request) -> None:
    """No option is unknown or given twice, and no key of a JSON body is."""
    route, query = request.scope["route"], request.query_params
    known = _query_names(route.dependant)
    for name in query:
        if name not in known or (len(query.getlist(name)) > 1 and name not in _LISTS):
            cause = "it is given twice" if name in known else "this route has no such option"
            fix = f"It takes {', '.join(sorted(known)) or 'none'}."
            details: dict[str, Any] = {"field": name[:100], "in": "query"}
            raise bad_request(f"{name[:100]}: {cause}.", fix, **details)
    if route.body_field:
        with suppress(ValueError, RecursionError):  # the framework refuses these
            check_size(_without_mapping(await request.json()))
            json.loads(await request.body(), object_pairs_hook=_unrepeated)


def check_size(data: object) -> None:
    """Each value may become an error, which takes far more time and memory than the value did."""
    level, count = [data], 0
    for _ in range(MAX_DOCUMENT_DEPTH + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return
        if (count := count + sum(map(len, containers))) > _MOST_VALUES:
            message = f"The body holds more than the limit of {_MOST_VALUES:,} values."
            raise bad_request(message, "Check that it is the right one.")
        level = [
            item
            for parent in containers
            for item in (parent.values() if isinstance(parent, dict) else parent)
        ]
    raise too_deep()


def _without_mapping(body: object) -> object:
    """A run's mapping has a number for each rank, and no whole number in it becomes an error."""
    if not (isinstance(body, dict) and isinstance(gpus := body.get("mapping"), list)):
        return body
    is_sound = len(gpus) <= MAX_RANKS and all(type(gpu) is int for gpu in gpus)
    return body | {"mapping": None} if is_sound else body


def too_deep() -> HttpError:
    message = f"The body nests deeper than the limit of {MAX_DOCUMENT_DEPTH} levels."
    return bad_request(message, "Flatten it.")


def _query_names(dependant: Any) -> set[str]:
    names = {parameter.alias for parameter in dependant.query_params}
    return names.union(*map(_query_names, dependant.dependencies))


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(section := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0][:100]
        raise bad_request(f"The body gives the key {key!r} twice.", "Remove one.")
    return section


class _Form(MultiPartParser):
    spool_max_size = 2**17  # of each file, in memory
    is_whole = False

    def on_end(self) -> None:
        self.is_whole = True


async def uploaded_files(request: Request) -> AsyncIterator[list[UploadFile]]:
    if not request.headers.get("Content-Type", "").lower().startswith("multipart/form-data"):
        raise _bad_form("it is not multipart/form-data")

    async def body() -> AsyncGenerator[bytes]:
        async for piece in request.stream():
            yield piece
        if not parser.is_whole:
            raise MultiPartException("it ends before its closing boundary")

    parser = _Form(request.headers, body(), max_files=MOST_FILES, max_fields=10)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise _bad_form(error.message[0].lower() + error.message[1:].rstrip(".")) from None
    try:
        files = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
        if not 0 < len(files) == len(form.multi_items()):
            raise _bad_form("it must have parts, and all must be files named `file`")
        yield files
    finally:
        await form.close()


def _bad_form(cause: str) -> HttpError:
    fix = (
        "Send it as in curl -F file=@trace.zip, with any option in the query. "
        f"Pack more than {MOST_FILES} files into an archive."
    )
    return bad_request(f"The body cannot be read: {cause}.", fix, field="file")

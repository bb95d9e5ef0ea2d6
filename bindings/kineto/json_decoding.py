"""Decodes a profile's JSON as far as its header, mending what exporters get wrong."""

import re
from pathlib import Path

import msgspec

from simcore.bindings.files import read_content
from simcore.bindings.warning_counts import WarningCounts, WarningKind
from simcore.errors import InputError, LimitError
from simcore.limits import MAX_RANKS

EXPORT_AGAIN = "Copy or export the profile again."

_MENDED = WarningKind(
    "PROFILE_MENDED",
    "Profiles that are not valid JSON were mended before reading ({count:,} in all).",
)
# Kineto writes a name as it is, quotes and all, and always before "pid".
_BAD_NAME = re.compile(
    rb'"name": "(?![^"\\]*+",\s*")((?:(?!"name": ")[^\n]){0,65536}?)(?=", "pid":)'
)
_ESCAPE = re.compile(rb'\\(["\\/bfnrt]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})?')
_NO_VALUE = re.compile(rb'": *+(?:-?(?i:nan|infinity|inf) *+|)(?=[,}\r\n])(?!\s*+[^\s,}])')
_NO_NUMBER = re.compile(rb"([\[,]\s*+)-?(?:NaN|Infinity)\b")
_LAST_COMMA = re.compile(rb",(?=\s*+[\]}])")
_CONTROLS = bytes(byte if byte >= 32 or byte == 10 else 32 for byte in range(256))


class GroupConfig(msgspec.Struct):
    pg_name: str | int | None = None
    pg_desc: str | None = None
    ranks: list[int] | str | None = None


class DistributedInfo(msgspec.Struct):
    rank: int | None = None
    world_size: int | None = None
    pg_config: list[GroupConfig] | dict[str, GroupConfig] | None = None


class ProfileJson(msgspec.Struct):
    """Events stay undecoded, as views of the file's content."""

    events: list[msgspec.Raw] | None = msgspec.field(name="traceEvents", default=None)
    job: DistributedInfo | None = msgspec.field(name="distributedInfo", default=None)
    base_ns: int = msgspec.field(name="baseTimeNanoseconds", default=0)


_DECODER = msgspec.json.Decoder(ProfileJson, strict=False)


def read_document(path: Path, warnings: WarningCounts) -> ProfileJson:
    try:
        document = _decode(path, warnings)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: this is no PyTorch profile: {error}.", EXPORT_AGAIN) from None
    except RecursionError:
        raise InputError(
            f"{path}: the JSON is nested hundreds of levels deep, as no profile is.", EXPORT_AGAIN
        ) from None
    if document.events is None:
        raise InputError(f"{path}: the profile has no traceEvents.", EXPORT_AGAIN)
    if document.job and (document.job.world_size or 0) > MAX_RANKS:
        raise LimitError(
            f"{path}: {document.job.world_size:,} ranks are more than the limit of {MAX_RANKS:,}.",
            "Profile a smaller job.",
        )
    return document


def _decode(path: Path, warnings: WarningCounts) -> ProfileJson:
    # A byte that is no character can only be in a name, which need not be exact.
    content: bytes | bytearray = read_content(path, "the profile", as_utf8=True)
    for mend in _MENDS:
        try:
            return _DECODER.decode(content)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError as error:
            cause, _, byte = str(error).partition(" (byte ")
        if not byte:
            raise InputError(f"{path}: the profile is truncated.", EXPORT_AGAIN)
        line = content.count(b"\n", 0, int(byte.rstrip(")"))) + 1
        warnings[_MENDED] += mend is _MENDS[0]
        content = mend(content)
    raise InputError(f"{path}, line {line:,}: {cause}.", EXPORT_AGAIN)


def _mend_strings(content: bytes | bytearray) -> bytes:
    content = _BAD_NAME.sub(
        lambda name: b'"name": "' + re.sub(rb'\\?"', b"'", name[1]).replace(b"\\", b"/"), content
    )
    content = _ESCAPE.sub(lambda escape: escape[0] if escape[1] else b"/", content)
    return content.translate(_CONTROLS)


def _mend_values(content: bytes | bytearray) -> bytes:
    content = _NO_VALUE.sub(b'": null', content)
    content = _NO_NUMBER.sub(rb"\1null", content)
    return _LAST_COMMA.sub(b"", content)


_MENDS = (_mend_strings, _mend_values, lambda content: content)

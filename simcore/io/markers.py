"""How each writer's files are known: by their content, never by their name alone."""

import codecs
import hashlib
import re
import zlib
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal

Writer = Literal[
    "run",
    "workload llm",
    "calibrate",
    "predict",
    "report",
    "export",
    "golden check",
    "scenario",
    "sweep",
    "study",
    "plan",
    "map",
    "job",
    "Result.save",
    "Client.download",
]

PLOT_CREATOR = "simrun calibrate"  # in a plot's metadata
SERVICE_REPORT = "<!-- from the simcore service -->\n"  # a report's last line
JOURNAL_HEAD = b"simcore-sweep journal\n"  # a journal's first line

_HEAD_BYTES = 2**16
_MOST_BYTES = 2**26  # of a file that is read whole
_CHECKSUM = b"# Checksum by which simrun %s knows an unedited file: "
_PLOT_TITLE = b"measured (marks) and simulated (lines)"

_Marker = Callable[[Path], bool]


def written_by(writer: Writer, path: str | PathLike[str]) -> bool:
    try:
        return Path(path).is_file() and any(marker(Path(path)) for marker in _MARKERS[writer])
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SyntaxError, zlib.error):
        return False  # unreadable or damaged, as h5py, Pillow or zlib report it


def with_checksum(writer: Writer, text: str) -> str:
    """YAML with a last line by which an edit shows."""
    return text + _checksum_line(writer, text.encode()).decode() + "\n"


def listed_results(scenario_json: Path) -> set[str]:
    """The names of the result files in a scenario's document, if that is one."""
    if not written_by("scenario", scenario_json):
        return set()
    names = re.findall(rb'"result": *"([a-z0-9_-]{1,200}\.h5)"', scenario_json.read_bytes())
    return {name.decode() for name in names}


def _checksum_line(writer: Writer, content: bytes) -> bytes:
    return _CHECKSUM % writer.encode() + hashlib.sha256(content).hexdigest()[:16].encode()


def _read(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _text(path: Path, size: int) -> bytes:
    """As it was before any conversion of its line ends."""
    return re.sub(rb"\r\n?", b"\n", _read(path, size).removeprefix(codecs.BOM_UTF8))


def _starts(pattern: bytes) -> _Marker:
    return lambda path: bool(re.match(pattern, _text(path, _HEAD_BYTES)))


def _unedited(writer: Writer, path: Path) -> bool:
    body, newline, last = _text(path, _MOST_BYTES).removesuffix(b"\n").rpartition(b"\n")
    return last == _checksum_line(writer, body + newline)


def _result(writer: Writer | None, path: Path) -> bool:
    """Of `writer`, or of any. One that names none is any writer's, unless a scenario lists it."""
    if _read(path, 4) != b"\x89HDF":
        return False
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        form, named = (file.attrs.get(key, b"") for key in ("format", "writer"))
    if not (isinstance(form, bytes) and form == b"simcore-result"):
        return False
    if writer is None or named:
        return writer is None or bool(named == writer.encode())
    return (writer == "scenario") == (path.name in listed_results(path.with_name("scenario.json")))


def _report(from_service: bool | None, path: Path) -> bool:
    start = rb'\s*<!DOCTYPE html>\n(.*\n){0,4}<meta name="generator" content="simcore '
    if not _starts(start)(path):
        return False
    return from_service in (None, _text(path, _MOST_BYTES).endswith(SERVICE_REPORT.encode()))


def _scenario_result(path: Path) -> bool:
    """The service's copy of scenario.json, which has another name."""
    start = rb'\{\n "format": "simcore-scenario"'
    return path.name != "scenario.json" and _starts(start)(path)


def _journal(path: Path) -> bool:
    """Perhaps cut short."""
    return JOURNAL_HEAD.startswith(_read(path, len(JOURNAL_HEAD)))


def _chakra(path: Path) -> bool:
    """The attribute is in the first record. The group file has no marker, and goes with rank 0."""
    if path.name == "comm_group.json":
        return any(map(_chakra, path.parent.glob("*.0.et")))
    return bool(re.match(rb"(?s).{,24}\x0a\x0esimcore\.export", _read(path, 48)))


def _svg_plot(path: Path) -> bool:
    """As Matplotlib wrote it: a drawing program writes another prologue."""
    start = rb'<\?xml version="1.0" encoding="utf-8" standalone="no"\?>\n<!DOCTYPE svg'
    if not _starts(start)(path):
        return False
    content = _read(path, _MOST_BYTES)
    return b">%s<" % PLOT_CREATOR.encode() in content or b": %s</text>" % _PLOT_TITLE in content


def _pdf_plot(path: Path) -> bool:
    """Without the creator, by the title in the page's stream, where kerning splits it."""
    if not _read(path, 8).startswith(b"%PDF-"):
        return False
    content = _read(path, _MOST_BYTES)
    if content.count(b"%%EOF") != 1 or b"/Producer (Matplotlib" not in content:
        return False  # annotated, or saved by another program
    if b"/Creator (%s)" % PLOT_CREATOR.encode() in content:
        return True
    page = zlib.decompressobj().decompress(content.partition(b"stream\n")[2], _MOST_BYTES)
    return _PLOT_TITLE in re.sub(rb"\)\s[-\d.\s]*\(|\\", b"", page)


def _png_plot(path: Path) -> bool:
    """Without the creator, by its size, its resolution, the first curve's colour and the band's."""
    if not (head := _read(path, 256)).startswith(b"\x89PNG"):
        return False
    if b"tEXtSoftware\0" + PLOT_CREATOR.encode() in head:
        return True
    width, height = int.from_bytes(head[16:20]), int.from_bytes(head[20:24])
    whole_panels = width == 780 or (width + 1) % 377 < 2  # 6 inches, or 2.9 for each collective
    if not (b"Matplotlib" in head and height == 624 and whole_panels and width < 4000):
        return False
    from PIL import Image

    with Image.open(path) as image:
        colours = {colour for _, colour in image.convert("RGB").getcolors(width * height) or ()}
        return round(image.info["dpi"][0]) == 130 and {(0, 114, 178), (236, 236, 236)} <= colours


_SERVICE_FILES = (
    _scenario_result,
    _starts(rb'\{"pod": ".*"gpu_total": .*"model_version": \d+, "digest": "'),  # result.json
    _starts(rb'\{\n  "pod_id": .*\n  "workload_id": '),  # request.json
    _starts(rb"[\d-]{10}T[\d:]{8}Z Attempt \d+, launcher \w+\.\n"),  # the log
)
_MARKERS: dict[Writer, tuple[_Marker, ...]] = {
    "run": (partial(_result, "run"),),
    "workload llm": (partial(_unedited, "workload llm"),),
    "calibrate": (_svg_plot, _pdf_plot, _png_plot, partial(_unedited, "calibrate")),
    "predict": (partial(_unedited, "predict"),),
    "plan": (partial(_unedited, "plan"),),
    "map": (partial(_unedited, "map"),),
    "report": (partial(_report, False),),
    "export": (
        _chakra,
        _starts(rb'\{"otherData":\{"generator":"simcore",'),
        _starts(
            rb"gpu,rank,iteration,op,name,type,stream,bytes,peer_rank,start_us,end_us,"
            rb"duration_us\n"
        ),
    ),
    "golden check": (
        _starts(
            rb'<\?xml .*\n<testsuites>\n  <testsuite name="golden" tests="\d+" failures="\d+" '
            rb'errors="0" time="[\d.]+">\n    <testcase classname="golden" '
        ),
    ),
    "scenario": (_starts(rb'\{\s*"format": *"simcore-scenario"'), partial(_result, "scenario")),
    "sweep": (
        _starts(rb'\{\s*"format": *"simcore-sweep"'),
        _journal,
        _starts(
            rb"(.*,)?valid,sim_time_us,tokens_per_sec,iterations,iteration_us,limit,pareto,cost,"
            rb"lanes,switch_ports,gpu_total,"
        ),
    ),
    "study": (
        _starts(rb'\{\s*"format": *"simcore-study"'),
        _journal,
        _starts(rb"pod,job,rank,recommended,"),
        partial(_report, False),
    ),
    "job": (partial(_result, "job"), partial(_report, True), *_SERVICE_FILES),
    "Result.save": (partial(_result, None),),
    "Client.download": (partial(_result, None), partial(_report, None), *_SERVICE_FILES),
}

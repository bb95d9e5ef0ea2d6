"""What each case gave when it was recorded: figures as text, and timings in an archive."""

import hashlib
import io
import json
import lzma
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simcore.errors import InputError
from simcore.io.atomic import write_whole
from simcore.results.diff import Difference, Figures, compare, figures_of, timings_of
from simcore.results.result import Result

FOLDER = Path(__file__).parent / "expected"
_DIGESTS, _TIMINGS = "digests.json", "timings.zip"


@dataclass(frozen=True)
class Expected:
    figures: Figures
    times: bytes  # exactly those that the digest covers

    @classmethod
    def of(cls, result: Result) -> "Expected":
        times = b"".join(spans.astype("<i8").tobytes() for spans in timings_of(result))
        return cls(figures_of(result), times)

    def compare(self, result: Result) -> Difference | None:
        ops = [spans.shape[1] for spans in timings_of(result)]
        times = np.frombuffer(self.times, "<i8")
        iterations, spare = divmod(len(times), 2 * sum(ops))
        if spare:  # the case has been edited, and has other operations now
            return compare(self.figures, None, result)
        by_rank = np.split(times, 2 * iterations * np.cumsum(ops[:-1]))
        timings = [rows.reshape(iterations, n, 2) for rows, n in zip(by_rank, ops, strict=True)]
        return compare(self.figures, timings, result)


def read() -> dict[str, Expected]:
    """By the case's name. Raises `InputError` if the record is missing or damaged."""
    path = FOLDER / _DIGESTS
    try:
        digests = {
            name: (row["digest"], row) for name, row in json.loads(path.read_bytes()).items()
        }
        record = {}
        with zipfile.ZipFile(path := FOLDER / _TIMINGS) as archive:
            for name, (digest, figures) in digests.items():
                record[name] = Expected(figures, times := archive.read(name))
                if hashlib.sha256(times).hexdigest() != digest:
                    raise ValueError(f"the timings of {name} do not match its digest in {_DIGESTS}")
    except _DAMAGE as error:
        raise InputError(
            f"{path} is missing or damaged: {getattr(error, 'strerror', None) or error}.",
            "Install simcore again or, in a clone, restore golden/expected with git.",
        ) from None
    return record


_DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    *(zipfile.BadZipFile, lzma.LZMAError),
)


def check_writable() -> None:
    if not os.access(FOLDER, os.W_OK):
        raise InputError(
            f"The corpus cannot be updated: the folder {FOLDER} is missing or not writable.",
            "Run `./dev simrun golden update` in a clone of simcore that you can write to.",
        )


def write(record: dict[str, Expected]) -> None:
    """The same record gives the same bytes: they hold no date, and one line is one case."""
    with zipfile.ZipFile(image := io.BytesIO(), "w") as archive:
        for name, expected in record.items():
            archive.writestr(zipfile.ZipInfo(name), expected.times, zipfile.ZIP_LZMA)
    write_whole(FOLDER / _TIMINGS, image.getbuffer())
    lines = (f"{json.dumps(name)}: {json.dumps(case.figures)}" for name, case in record.items())
    write_whole(FOLDER / _DIGESTS, ("{\n" + ",\n".join(lines) + "\n}\n").encode())

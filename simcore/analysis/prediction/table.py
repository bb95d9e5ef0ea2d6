"""A table of training steps or of serving runs, one to a row."""

import re
from os import PathLike
from typing import NamedTuple

from simcore.errors import CodedWarning, InputError, LimitError
from simcore.io.coercion import BOOLEANS
from simcore.io.csv_files import find_table
from simcore.io.record_errors import nearest
from simcore.io.text import read_text

_SHARED = "id model system gpus precision tp pp ep framework version network nics_per_node nic_gbps"
_TRAINING = (
    "seq_len global_batch micro_batch vpp cp etp dp zero sequence_parallel tp_overlap recompute "
    "attention dispatcher ep_overlap routing mtp_layers cuda_graphs step_s"
)
_SERVING = (
    "kv_precision attention_dp input_len output_len batch batching ttft_ms tpot_ms latency_ms"
)
_DESCRIPTIVE = (
    "kind note recipe repository commit file line published tflops_per_gpu tokens_per_s_per_gpu "
    "output_tokens_per_s_per_gpu"
)
_COLUMNS = f"{_SHARED} {_TRAINING} {_SERVING} {_DESCRIPTIVE}".split()
_NEEDED = {
    False: ("model", "system", "gpus", "seq_len", "global_batch"),
    True: ("model", "system", "input_len", "output_len", "batch"),
}
_FLAGS = BOOLEANS | {"1": True, "0": False}
_MOST_ROWS = 100_000


class Row(NamedTuple):
    """Its readers raise `InputError`, and give None for an empty cell."""

    place: str
    cells: dict[str, str]
    serving: bool
    decimal_comma: bool
    stray: int  # cells beyond the header, or short of it

    @property
    def id(self) -> str:
        return self.cells.get("id") or f"line {self.place.rpartition(':')[2]}"

    def check(self) -> None:
        if self.stray:
            raise InputError(
                f"it has {abs(self.stray)} {'more' if self.stray > 0 else 'fewer'} cells than the "
                "header.",
                "Give each column a cell, and quote any that holds the separator.",
            )
        for column in _NEEDED[self.serving]:
            if not self.cells[column]:
                raise InputError(f"{column} is empty.", "Fill it in.")

    def word(self, column: str, *allowed: str) -> str | None:
        text = self.cells.get(column, "").lower() or None
        if text is None or not allowed:
            return text
        for word in allowed:
            if re.sub(r"[\W_]", "", word) == re.sub(r"[\W_]", "", text):
                return word
        raise self._refusal(column, f"Use one of {', '.join(allowed)}.")

    def flag(self, column: str) -> bool | None:
        if (text := self.word(column)) is None:
            return None
        if (text := re.sub(r"(?<=\d)[.,]0+$", "", text)) not in _FLAGS:
            raise self._refusal(column, "Write 1 or 0.")
        return _FLAGS[text]

    def whole(self, column: str, least: int = 1) -> int | None:
        if not (text := self.cells.get(column)):
            return None
        found = re.fullmatch(r"([0-9]{1,9})(?:[.,]0{1,2})?", text)
        if not found or int(found[1]) < least:
            raise self._refusal(column, f"Write a whole number from {least}, in plain digits.")
        return int(found[1])

    def number(self, column: str) -> float | None:
        if not (text := self.cells.get(column)):
            return None
        text = text.replace(",", ".") if self.decimal_comma else text
        if not re.fullmatch(r"[0-9]{0,12}\.?[0-9]{1,30}(e[+-]?[0-9]{1,2})?", text, re.I):
            raise self._refusal(column, "Write a plain number, as in 1234.5.")
        if not float(text):
            raise self._refusal(column, "Write a number above 0, or leave it empty.")
        return float(text)

    def _refusal(self, column: str, fix: str) -> InputError:
        return InputError(f"{column} cannot be {self.cells[column][:40]!r}.", fix)


def read_table(path: str | PathLike[str]) -> tuple[list[Row], list[CodedWarning]]:
    """Raises `InputError` only for what is wrong with the whole table."""
    table = find_table(read_text(path), str(path), lambda row: len({*map(_key, row)} & {*_COLUMNS}))
    header = [_key(name) for name in table.header] if table else []
    serving = len({*header} & {*_SERVING.split()}) > len({*header} & {*_TRAINING.split()})
    if table is None or (missing := [name for name in _NEEDED[serving] if name not in header]):
        raise InputError(
            f"{path}: the table has no column {missing[0]}." if table else f"{path} has no table.",
            f"Training needs {', '.join(_NEEDED[False])}; serving {', '.join(_NEEDED[True])}.",
        )
    used = f"{_SHARED} {_SERVING if serving else _TRAINING}".split()
    known = [*used, *_DESCRIPTIVE.split()]
    for name in known:
        if header.count(name) > 1:
            raise InputError(f"{path}: the column {name} is there twice.", "Remove one.")
    if not 0 < len(table.rows) <= _MOST_ROWS:
        raise (LimitError if table.rows else InputError)(
            f"{path}: the table has {len(table.rows):,} rows.", f"Give it 1 to {_MOST_ROWS:,}."
        )
    warnings = []
    for name in header:
        if name and name not in known:
            if guess := nearest(name, [key for key in used if key not in header]):
                raise InputError(
                    f"{path}: the column {name} is not known.",
                    f"Did you mean {guess}? If not, give it a name less like that.",
                )
            text = f"{path}: the column {name} is not known, and plays no part."
            warnings.append(CodedWarning("UNKNOWN_COLUMN", text, column=name))
    rows = []
    for line, cells in table.rows:
        stray = len(cells) - len(header)
        if not any(cells[len(header) :] if stray > 0 else header[len(cells) :]):
            stray = 0  # separators at the end of a line
        named = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        rows.append(Row(f"{path}:{line}", named, serving, table.delimiter == ";", stray))
    return rows, warnings


def _key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.lower())

"""Printing. Names come from users' files, so nothing in them is taken as markup or a control."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby

import click

TERMINAL = "SIMRUN_TERMINAL"  # set where stderr reaches a terminal through a launcher's pipe

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_S = 0.5  # a run shorter than this shows no progress bar
_FIRST_LINE_S, _LONGEST_PAUSE_S = 10, 600
_encode = json.JSONEncoder(allow_nan=False).encode


def printable(text: str) -> str:
    text = _CONTROLS.sub(lambda control: f"\\x{ord(control[0]):02x}", text)
    unicode = (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf")
    return text if unicode else text.translate({ord("µ"): "u", ord("×"): "x"})


def say(text: str = "", *, error: bool = False) -> None:
    click.echo(printable(text), err=error)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}", error=True)


def print_json(document: object) -> None:
    click.echo(_indented(document, ""))


def _indented(value: object, margin: str) -> str:
    """JSON with a line for each item, except that a row of numbers stays on one."""
    inner = margin + "  "
    if isinstance(value, dict) and value:
        items = [f"{_encode(str(key))}: {_indented(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], list):
        # GPUs that do the same have equal rows, which are most of a run's JSON.
        items = []
        for row, alike in groupby(value):
            items += [_indented(row, inner)] * len(list(alike))
    elif isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
        items = [_indented(item, inner) for item in value]
    else:
        return _encode(value)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(items) + f"\n{margin}{closing}"


def print_facts(facts: dict[str, str]) -> None:
    width = max(map(len, facts))
    for label, value in facts.items():
        say(f"{label:{width}}  {value}")


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int
) -> None:
    """The first `text_columns` are set to the left, and the figures after them to the right.

    Where the terminal is too narrow, the first column loses the middle of its longest cells.
    """
    import shutil

    table = [[printable(cell.replace("\n", " ")) for cell in row] for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    room = shutil.get_terminal_size((100, 0)).columns - sum(width + 2 for width in widths[1:])
    widths[0] = min(widths[0], max(room, len(headers[0]), 12))
    for row in table:
        if len(row[0]) > widths[0]:
            tail = widths[0] // 2 - 1
            row[0] = f"{row[0][: widths[0] - tail - 2]}..{row[0][-tail:]}"
        cells = (
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        click.echo("  ".join(cells).rstrip() if not headers[-1] else "  ".join(cells))


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float], None]]:
    """A `progress` for `simulate`, with the time left: a bar, or in a log a line now and then."""
    if not (sys.stderr.isatty() or os.environ.get(TERMINAL)):
        yield _progress_lines()
        return
    from rich import progress
    from rich.console import Console

    from simcore.units import format_progress, format_time

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}"),
        console=Console(stderr=True, force_terminal=True),
        transient=True,
    )
    task, begun_s = bar.add_task("", total=1), time.monotonic()
    with ExitStack() as stack:

        def update(done: float, now_us: float) -> None:
            elapsed_s = time.monotonic() - begun_s
            where = f"; at {format_time(now_us)}" if now_us else ""
            text = printable(format_progress(done, elapsed_s) + where)
            bar.update(task, completed=done, description=text)
            if not bar.live.is_started and elapsed_s > _QUIET_S:
                stack.enter_context(bar)

        yield update


def _progress_lines() -> Callable[[float, float], None]:
    """The pauses grow, so that a run of hours leaves a short log."""
    from simcore.units import format_progress

    begun_s, due_s = time.monotonic(), float(_FIRST_LINE_S)

    def update(done: float, _: float) -> None:
        nonlocal due_s
        if (elapsed_s := time.monotonic() - begun_s) > due_s and done < 1:
            due_s = elapsed_s + min(elapsed_s, _LONGEST_PAUSE_S)
            say(f"{format_progress(done, elapsed_s)}.", error=True)

    return update

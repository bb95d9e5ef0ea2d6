"""In a stripped file, the comment `# source line 12` gives a line's number in the original."""

import re
from dataclasses import replace

from simcore.io.documents import Document, Lines

MARK = " # source line "
_MARKED = re.compile(rf"{MARK}([0-9]{{1,9}})$")


def source_lines(text: str) -> dict[int, int]:
    """The original number of each line that has such a comment."""
    lines = enumerate(text.split("\n") if MARK in text else (), 1)
    return {number: int(found[1]) for number, line in lines if (found := _MARKED.search(line))}


def with_source_lines(document: Document, moved: dict[int, int]) -> Document:
    def renumbered(lines: Lines | None) -> Lines | None:
        return lines and {
            key: (moved.get(line, line), renumbered(inner)) for key, (line, inner) in lines.items()
        }

    return replace(document, lines=renumbered(document.lines))

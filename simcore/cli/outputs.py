"""Checks on where a command is about to write. A slip of the hand must not lose a user's file."""

import os
from collections.abc import Callable
from pathlib import Path

from simcore.model.errors import InputError


def check_output(path: str, what: str, read: Callable[[str], object]) -> None:
    """Refuse a path that cannot be written, or that holds something which `read` does not take."""
    from simcore.model.files.atomic import check_writable

    if not path:
        raise InputError("-o is empty.", "Give the path of a file.")
    check_writable(path)
    if os.path.isfile(path) and Path(path).stat().st_size:
        try:
            read(path)
        except InputError:
            raise InputError(
                f"-o {path} would overwrite a file that is no {what}.", "Choose another path."
            ) from None

"""Writing a file so that it is either whole and new, or as it was."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from simcore.model.errors import InputError


def check_writable(path: Path) -> None:
    """Raise `InputError` for what would stop `replacing`, before a long job finds out."""
    folder = Path(os.path.realpath(path)).parent
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 (`Path.exists` can raise)
        cause = "it is a folder or a device"
    elif not folder.is_dir():
        cause = f"the folder {folder} does not exist"
    elif not os.access(folder, os.W_OK):
        cause = f"the folder {folder} is not writable"
    else:
        return
    raise InputError(f"{path} cannot be written: {cause}.", "Choose another path.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once the block has ended without error."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".simcore-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("x+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}.",
            "Free some space or choose another path. An earlier file of that name is unchanged.",
        ) from None
    finally:
        temporary.unlink(missing_ok=True)

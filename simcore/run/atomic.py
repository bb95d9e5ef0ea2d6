"""Writing a file so that it is either whole and new, or as it was."""

import os
import secrets
from os import PathLike
from pathlib import Path

from simcore.model.errors import InputError


def check_writable(path: str | PathLike[str]) -> None:
    """Raise `InputError` for what would stop `write_whole`, before a long job finds out."""
    folder, name = os.path.split(os.path.realpath(path))
    if os.fspath(path).endswith(os.sep) or (os.path.exists(path) and not os.path.isfile(path)):
        cause = "it is a folder or a device"
    elif not os.path.isdir(folder):
        cause = f"the folder {folder} does not exist"
    elif not os.access(folder, os.W_OK):
        cause = f"the folder {folder} is not writable"
    elif len(os.fsencode(name)) > os.pathconf(folder, "PC_NAME_MAX"):
        cause = "its name is too long"
    else:
        return
    raise InputError(f"{path} cannot be written: {cause}.", "Choose another path.")


def write_whole(path: str | PathLike[str], content: bytes | memoryview) -> None:
    """Write under a temporary name, and rename once all of it is on the disk."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".simcore-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as stream:
            stream.write(content)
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

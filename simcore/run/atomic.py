"""Writing a file so that it is either whole and new, or as it was."""

import os
import secrets
from pathlib import Path

from simcore.model.errors import InputError


def check_writable(path: Path) -> None:
    """Raise `InputError` for what would stop `write_whole`, before a long job finds out."""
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


def write_whole(path: Path, content: bytes | memoryview) -> None:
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

"""Stopping on request. SIGTERM unwinds as Ctrl-C does, so it leaves no temporary file."""

import signal
import sys
from typing import NoReturn

_PR_SET_PDEATHSIG = 1


class _Terminated(KeyboardInterrupt):
    pass


def unwind_on_sigterm() -> None:
    def unwind(*_: object) -> NoReturn:
        raise _Terminated

    signal.signal(signal.SIGTERM, unwind)


def exit_status(stop: KeyboardInterrupt) -> int:
    return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)


def die() -> None:
    """End by SIGTERM, with no exit handlers."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


def stop_with_parent() -> None:
    """In a child process: ask Linux for SIGTERM when the parent dies, even of SIGKILL."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)

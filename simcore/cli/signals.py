"""Stopping on request. SIGTERM unwinds as Ctrl-C does, so it leaves no temporary file."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_PR_SET_PDEATHSIG = 1


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def unwinding() -> Iterator[None]:
    """After either signal, exit with its status and no traceback, whatever the interrupt became.

    An extension module that is loading turns it into an ImportError, and a finalizer drops it.
    """
    received = 0

    def unwind(number: int, _: object) -> NoReturn:
        nonlocal received
        received = number
        raise _Terminated if number == signal.SIGTERM else KeyboardInterrupt

    def resend(dropped: "sys.UnraisableHookArgs") -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            threading.Timer(0.01, os.kill, (os.getpid(), received)).start()
        else:
            sys.__unraisablehook__(dropped)

    sys.unraisablehook = resend
    try:
        signal.signal(signal.SIGTERM, unwind)
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as in a background job
            signal.signal(signal.SIGINT, unwind)
        yield
    except BaseException as error:
        if received and not (isinstance(error, SystemExit) and not error.code):
            sys.exit(128 + received)
        raise
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):  # the interpreter is about to shut down
            signal.signal(number, signal.SIG_DFL)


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

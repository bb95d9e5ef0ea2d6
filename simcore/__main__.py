"""Where `simrun` and `python -m simcore` begin. It imports nothing before it can take Ctrl-C."""

import gc
import os
import signal


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))  # nothing to undo
    # Start-up is most of a short run. Nothing here uses BLAS threads or pydantic's plugins, and
    # the collector would only walk the modules, again and again as they load and once more at exit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(200_000)
    from simcore import cli

    try:
        cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

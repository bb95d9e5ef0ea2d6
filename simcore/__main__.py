"""Where `simrun` and `python -m simcore` begin. It imports nothing before it can take Ctrl-C."""

import os
import signal


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))  # nothing to undo
    from simcore import cli

    cli.main()


if __name__ == "__main__":
    main()

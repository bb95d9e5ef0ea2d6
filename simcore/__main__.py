"""`python -m simcore` is `simrun`."""

from simcore.cli import main

main()

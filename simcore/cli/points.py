"""What `sweep` and `study` share: where their points run, and how far they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from simcore.cli.terminal import progress_bar, say
from simcore.units import counted


@contextmanager
def progress(output: str | None, noun: str) -> Iterator[Callable[[int, int], None]]:
    """Of the points that are left to run, so that the time left is right after resuming."""
    resumed: int | None = None

    def update(done: int, total: int) -> None:
        nonlocal resumed
        if resumed is None:
            if resumed := done:
                text = f"{done:,} of {counted(total, 'point')}"
                say(f"Resuming: {output} has {text} already.", error=True)
        elif total > resumed:
            bar((done - resumed) / (total - resumed), 0)

    try:
        with progress_bar() as bar:
            yield update
    except KeyboardInterrupt:
        kept = f"{output} keeps the finished points, and the same command resumes."
        say(kept if output else f"With -o DIR, a {noun} can be resumed.", error=True)
        raise

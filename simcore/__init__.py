"""A deterministic simulator of GPU scale-up fabrics."""

from pathlib import Path

from simcore._checkout import rebuild_if_stale

rebuild_if_stale(Path(__file__).parent.parent)

"""One 4-byte all-reduce over many pods of 8 H100. Time and memory must grow as the traffic does."""

import json

import pytest

from support import SIMRUN, collective, compute

from .measure import side_by_side

SMALL, LARGE = 4096, 16_384


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_one_small_all_reduce(figure, tmp_path, jitter):
    work = tmp_path / "work.json"
    work.write_text(json.dumps({"ops": [compute(1, jitter=jitter), collective("all_reduce", 4)]}))
    commands = {
        str(gpus): [*SIMRUN, "run", "h100-sxm", work, f"--set=scale_out.pods={gpus // 8}"]
        for gpus in (SMALL, LARGE)
    }
    small, large = side_by_side(commands, 3).values()
    what = f"a 4-byte all-reduce on {LARGE:,} GPUs{', with jitter' * bool(jitter)}"
    figure(what, f"{large.seconds:.1f} s, {large.peak_bytes / 1e9:.2f} GB", "")
    ratios = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
    figure(f"  ÷ on {SMALL:,}", "{:.1f} ×, {:.1f} ×".format(*ratios), "the transfers: 4.6 ×")

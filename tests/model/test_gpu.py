"""`node.gpu`, and what wins over it."""

import pytest

import simcore
from simcore.errors import InputError
from simcore.model.pod import with_fields


def figures(pod):
    node = pod.node
    return node.name, node.hbm_bw_gbps, node.hbm_GiB, node.peak_tflops, node.kernels


def test_naming_a_gpu_replaces_the_whole_of_the_old_one():
    tuned = simcore.load_pod("h100-sxm", {"node.hbm_GiB": 96, "node.kernels.sustained": 0.5})
    swapped = with_fields(tuned, {"Node.GPU": "B200"})
    assert figures(swapped) == ("B200", 7700, 180, 2250, None)
    assert swapped.gpu_GBps == 450


@pytest.mark.parametrize("order", [1, -1])
def test_a_value_given_beside_the_gpu_wins(order):
    fields = dict([("node.gpu", "b200"), ("node.hbm_bw_gbps", "4TB/s")][::order])
    assert figures(simcore.load_pod("h100-sxm", fields)) == ("B200", 4000, 180, 2250, None)


def test_tflops_follows_the_peak_unless_it_is_given():
    double = {"node.peak_tflops": 1978}
    assert simcore.load_pod("h100-sxm", double).node.tflops == 2 * 643
    assert (
        with_fields(simcore.load_pod("h100-sxm", {"node.tflops": 500}), double).node.tflops == 500
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"node.gpu": "v100"}, "there is no GPU 'v100'"),
        ({"node.kernels.sustained": 2}, "node.kernels.sustained: 2 is not allowed"),
        ({"node.kernels.sustain": 1}, "unknown key"),
    ],
)
def test_a_bad_gpu_is_refused(fields, words):
    with pytest.raises(InputError, match=words):
        simcore.load_pod("h100-sxm", fields)

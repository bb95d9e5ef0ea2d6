"""Cost, the Pareto front and targets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simcore
from simcore.analysis.sweep.cost import Prices, parts_of
from simcore.analysis.sweep.ranking import Target, judge, pareto_front
from simcore.analysis.sweep.sweep_json import PointResult
from simcore.cli.options import as_flag
from simcore.errors import InputError, spelling_options
from support import POD_72


def rows(*pairs):
    """From (cost, microseconds), of an iteration of 1,000 tokens."""
    return [
        PointResult(
            **dict.fromkeys(PointResult.__struct_fields__)
            | {"values": {"n": index}, "valid": True, "errors": [], "cost": cost}
            | {"sim_time_us": time, "tokens_per_sec": time and 1e9 / time}
        )
        for index, (cost, time) in enumerate(pairs)
    ]


@pytest.mark.parametrize(
    ("fields", "lanes", "ports"),
    [
        ({"link.lanes": 4}, 72 * 4 * 4, 72 * 4),
        ({"link.lanes": 1}, 72 * 4, 72 * 4),
        ({"link.lanes": 1, "switch.breakout": True}, 72 * 4, 18 * 4),
        ({"link.lanes": 4, "switch.per_port_lanes": 2}, 72 * 4 * 4, 72 * 2 * 4),
    ],
)
def test_lanes_and_ports_of_72_gpus_on_4_rails(fields, lanes, ports):
    pod = simcore.load_pod(POD_72, {"switches": 4, "switch.per_port_lanes": 4} | fields)
    assert parts_of(pod) == {
        "lane": lanes,
        "port": ports,
        "switch": 4,
        "gpu": 72,
        "cable": 288,
        "nic": 0,
    }
    assert Prices.parse(["lane=1,port=1"], None).cost(pod) == lanes + ports


def test_without_prices_a_pod_costs_its_bandwidth():
    links, ports, hbm = 288 * 4 * 200, 288 * 4 * 400, 72 * 512 * 8
    assert Prices.parse([], None).cost(simcore.load_pod(POD_72)) == (links + ports + hbm) / 1000


@pytest.mark.parametrize(
    ("field", "less", "more"),
    [
        ("link.lane_rate_gbps", 100, 400),
        ("link.lanes", 1, 2),
        ("switches", 2, 4),
        ("switch.lane_rate_gbps", 200, 400),
        ("node.hbm_bw_gbps", 256, 512),
        ("scale_out.nic_gbps", 200, 400),
        ("scale_out.nics", 4, 8),
        ("nodes", 8, 9),
    ],
)
def test_no_bandwidth_is_free(field, less, more):
    pods = [simcore.load_pod(POD_72, {"scale_out.pods": 2, field: each}) for each in (less, more)]
    cheap, dear = map(Prices.parse([], None).cost, pods)
    assert cheap < dear


def test_a_lane_costs_by_its_rate_and_what_has_no_price_is_free():
    prices = Prices.parse(["lane=0.1,Lanes@400G=0.3", "gpu=700"], "W")
    slow, fast = (
        simcore.load_pod(POD_72, {"switches": 4, "link.lanes": 1, "link.lane_rate_gbps": rate})
        for rate in (100, 400)
    )
    assert (prices.cost(slow), prices.cost(fast)) == (50_428.8, 50_486.4)
    assert prices.blind_spots([slow, fast]) == []
    assert "lane@100=N,lane@400=N" in Prices.parse(["lane=1"], None).blind_spots([slow, fast])[0]
    with pytest.raises(InputError, match="no price for a lane of 100 Gb/s"):
        Prices.parse(["lane@400=3"], None).cost(slow)


@pytest.mark.parametrize(
    "text",
    ["lane", "rack=1", "lane=-1", "lane=5W", "lane=1e99", "gpu@4=1", "gpu=1,000", "gpu=1,gpu=2"],
)
def test_a_bad_price_is_refused(text):
    with spelling_options(as_flag), pytest.raises(InputError, match=f"--price {text}: "):
        Prices.parse([text], None)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 4) | st.none())))
def test_the_front_is_the_points_that_no_other_dominates(pairs):
    ran = {index: pair for index, pair in enumerate(pairs) if pair[1] is not None}
    undominated = {
        index
        for index, (cost, time) in ran.items()
        if not any(c <= cost and t <= time and (c, t) != (cost, time) for c, t in ran.values())
    }
    assert pareto_front(rows(*pairs), "sim_time_us") == undominated
    assert pareto_front(rows(*pairs), "tokens_per_sec") == undominated


@pytest.mark.parametrize(
    ("asked", "chosen", "said"),
    [
        ("best", 2, "within 2% of the best is n=2: 1.019 ms for 30 W."),
        ("0%", 4, "within 0% of the best is n=4: 1 ms"),
        ("100 %", 0, "n=0: 2 ms"),
        ("1.5ms", 2, "that reaches 1.5 ms is n=2"),
        ("2000 us", 0, "n=0"),
        ("0.5M tokens/s", 0, "that reaches 500,000 tokens/s is n=0: 500,000 tokens/s"),
        ("990ktok/s", 4, "n=4: 1,000,000 tokens/s"),
        ("1us", None, "No point reaches 1 µs; the nearest is n=4, with 1 ms."),
    ],
)
def test_the_cheapest_that_meets_a_target_then_the_fastest_then_the_first(asked, chosen, said):
    points = rows((10, 2000), (30, 1020), (30, 1019), (30, 1019), (40, 1000))
    verdict = judge(points, "sim_time_us", Target.parse(asked), "sim_time_us", "W")
    assert verdict.recommended == chosen
    assert said in verdict.text


@pytest.mark.parametrize(
    "asked", ["", "1000", "fast", "-1ms", "0tok/s", "1e999s", "5xtok/s", "-2%"]
)
def test_what_is_no_target_is_refused(asked):
    with pytest.raises(InputError, match="is not a target"):
        Target.parse(asked)

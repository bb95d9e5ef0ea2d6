"""From `--vary` and points files to the list of points."""

import pytest

import simcore
from simcore.analysis.sweep.axes import parse_vary
from simcore.analysis.sweep.grid import build_grid
from simcore.analysis.sweep.points_file import read_points
from simcore.errors import InputError, LimitError
from support import POD_8


def grid(*vary, file=None):
    axes = [read_points(str(file))] if file else []
    return build_grid(simcore.load_pod(POD_8), [*axes, *map(parse_vary, vary)], "push", "auto")


def values(*vary, file=None):
    return [tuple(point.values.values()) for point in grid(*vary, file=file).points]


def test_every_combination_with_the_last_field_fastest():
    assert values("link.lanes=1,2", "mode=push,pull") == [
        (1, "push"),
        (1, "pull"),
        (2, "push"),
        (2, "pull"),
    ]


@pytest.mark.parametrize(
    ("option", "field", "expected"),
    [
        ("Link.Lane_Rate_Gbps = 100G, 0.2 Tb/s ,400,", "link.lane_rate_gbps", [100, 200, 400]),
        ("node.read_latency_us=800ns,1.5", "node.read_latency_us", [0.8, 1.5]),
        ("link.header_b=[0,16]", "link.header_B", [0, 16]),
        ("MODE=Pull", "mode", ["pull"]),
        ("algorithm=halving-doubling", "algorithm", ["halving_doubling"]),
        ("faults=[],[{gpu: 3, lanes: 1}]", "faults", [[], [{"gpu": 3, "lanes": 1}]]),
        ("runtime=null,{}", "runtime", [None, {}]),
        ("name='a,b',c", "name", ["a,b", "c"]),
    ],
)
def test_values_as_people_type_them(option, field, expected):
    assert [point.values for point in grid(option).points] == [{field: v} for v in expected]


def test_one_value_in_two_spellings_is_one_point():
    built = grid("link.lane_rate_gbps=200,200Gbps,400,2e2")
    assert ([p.pod.link.lane_rate_gbps for p in built.points], built.repeats) == ([200, 400], 2)


def test_a_part_of_a_list_is_set_after_the_list():
    built = grid("faults.0.lanes=1,2", "faults=[{gpu: 3, lanes: 4}]")
    assert [point.pod.faults[0].lanes for point in built.points] == [1, 2]


@pytest.mark.parametrize(
    ("vary", "said"),
    [
        (["link.lanes"], "needs a field and values"),
        (["link.lnes=1"], "Did you mean 'lanes'?"),
        (["lanes=1"], "It belongs under `link`"),
        (["mode=psh"], "Did you mean 'push'?"),
        (["mdoe=push"], "Did you mean 'mode'?"),
        (["seed=1,2"], "Use `seed`"),
        (["node.hbm_bw_gbps=1,000"], "1,000 would be two values"),
        (["faults=[{gpu: 1"], "close every bracket"),
        (["link.lanes=1", "LINK.LANES=2"], "link.lanes is varied twice"),
    ],
)
def test_a_slip_is_named(vary, said):
    with pytest.raises(InputError) as caught:
        grid(*vary)
    assert said in str(caught.value)


def test_too_many_points_are_counted_and_not_built():
    hundred = ",".join(map(str, range(100)))
    fields = ("link.delay_ns", "switch.fwd_delay_ns", "link.header_B", "switch.radix", "nodes")
    with pytest.raises(LimitError, match=r"10,000,000,000 points .* the limit is 10,000"):
        grid(*(f"{field}={hundred}" for field in fields))


TABLE = "switches,link.lanes\n4,2\n2,1\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", TABLE.encode()),
        ("p.csv", TABLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("p.csv", TABLE.replace("\n", "\r").encode()),
        ("p.txt", TABLE.replace(",", "\t").encode("utf-16")),
        ("P.CSV", b'sep=;\nLanes, by rail;;\n;;\nSwitches; LINK.LANES;\n"4";" 2";\n;;\n2.0;1;\n'),
        ("p.csv", b"switches;link.lanes;Notes\n4,0;2;wide\n2;1,00\n"),
        ("p.csv", b"Description,switches,link.lanes,My remarks (2)\nwide,4,2,ok\nthin,2,1\n"),
        ("p.csv", b",switches,link.lanes\n0,4,2\n1,2,1\n"),
        ("p.csv", b"#,switches,link.lanes\n1,4,2\n# narrow\n2,2,1\n"),
        ("p.yaml", b"- {switches: 4, link.lanes: 2}\n-\n- Switches: '2'\n  link: {lanes: 1}\n"),
        ("p", b"Points:\n- {switches: 4, link.lanes: 2}\n- {switches: 2, link.lanes: 1}\n"),
        ("p.json", b'[{"switches": 4, "link.lanes": "2"}, {"link.lanes": 1, "switches": 2}]'),
    ],
)
def test_points_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert values(file=tmp_path / name) == [(4, 2), (2, 1)]


def test_an_empty_cell_keeps_the_pods_value_and_vary_multiplies_the_file(tmp_path):
    (tmp_path / "p.csv").write_text("switches,link.lanes\n2,\n")
    (tmp_path / "p.yaml").write_text("[{switches: 2}, {link.lanes: 1}]")
    assert values("mode=push,pull", file=tmp_path / "p.csv") == [(2, "push"), (2, "pull")]
    assert values(file=tmp_path / "p.yaml") == [(2, 4), (4, 1)]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("p.csv", "switches,link.lnes\n\n4,2\n", "p.csv:3: link.lnes: unknown key"),
        ("p.csv", "switches,link.lanes\n4,2,5\n", "p.csv:2: '5' is in column 3"),
        ("p.csv", "switches,link.lanes\n4,2\n4", "p.csv:3: the row ends after 1 of 2"),
        ("p.csv", "switches,Switches\n4,2\n", "switches is given twice"),
        ("p.csv", "nodes;node.hbm_bw_gbps\n1;3.350\n", "p.csv:2: '3.350' may have a mark"),
        ("p.csv", 'nodes,node.hbm_bw_gbps\n1,"3,350"\n', "p.csv:2: '3,350' may have a mark"),
        ("p.csv", "switches\n", "lists no points"),
        ("p.csv", "4,2\n", "no row of field names"),
        ("p.csv", "PK\x03\x04", "a zip archive or an Office file, not YAML, JSON or CSV"),
        ("p.yaml", "- {switches: 4}\n- 2\n", "p.yaml:2: point 2 names no fields"),
        ("p.yaml", "ops: []", "is a workload file, not a list"),
    ],
)
def test_a_bad_points_file_is_named_with_its_line(tmp_path, name, content, said):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError) as caught:
        grid(file=tmp_path / name)
    assert said in str(caught.value)

"""The reader of benchmark output, on made-up logs in the layouts that the benchmarks print."""

import gzip
import json
import os
import re
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simcore
from simcore.bindings.nccl_tests import lines, read_series, runs
from simcore.bindings.nccl_tests.measurements import Series
from simcore.errors import InputError, SimcoreError

SIZES = (9216, 2359296, 603979776)  # a factor of 256 apart; whole floats on 2, 8, 16 and 72 ranks
TIMES = (12.5, 40.25, 2500.0)
# From nccl-tests' PERFORMANCE.md and sources: redop, root, busbw / algbw, whether `count` is one
# rank's share, and the in-place #wrong.
PRINTS = {
    "all_reduce": ("sum", -1, lambda n: 2 * (n - 1) / n, False, "0"),
    "all_gather": ("none", -1, lambda n: (n - 1) / n, True, "0"),
    "reduce_scatter": ("sum", -1, lambda n: (n - 1) / n, True, "0"),
    "all_to_all": ("none", -1, lambda n: (n - 1) / n, True, "N/A"),
    "broadcast": ("none", 0, lambda n: 1, False, "0"),
    "reduce": ("sum", 0, lambda n: 1, False, "0"),
    "gather": ("none", 0, lambda n: (n - 1) / n, True, "0"),
    "sendrecv": ("sum", -1, lambda n: 1, False, "N/A"),
}
HEADER = "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
CLOSING = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 100.5\n#\n"
DEBUG = "gpu-a:41:97 [0] NCCL INFO "


def rows(kind="all_reduce", gpus=8, checked=True):
    redop, root, factor, shared, in_place = PRINTS[kind]
    wrong = ("0", in_place) if checked else ("N/A", "N/A")
    for size, time_us in zip(SIZES, TIMES, strict=True):
        line = f"{size:12}  {size // 4 // (gpus if shared else 1):12}  float  {redop}  {root}"
        for each, cell in zip((time_us, time_us + 1), wrong, strict=True):
            algbw = size / each / 1e3
            line += f"  {each:7.2f}  {algbw:6.2f}  {algbw * factor(gpus):6.2f}  {cell}"
        yield line + "\n"


def log(kind="all_reduce", gpus=8, *, listed=None, checked=True, groups=1):
    """Lines 1 and 2 open it, then come the ranks; with 8 of them, the rows are lines 12 to 14."""
    text = (
        f"# nThread 1 nGpus 1 minBytes {SIZES[0]} maxBytes {SIZES[-1]} step: 256(factor) "
        "warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0\n# Using devices\n"
    )
    for rank in range(gpus * groups) if listed is None else listed:
        text += (
            f"#  Rank {rank:2} Group {rank % groups:2} Pid 41 on gpu-{rank // 8} "
            f"device {rank % 8} [0000:1b:00] Acme X1\n"
        )
    return text + HEADER + "".join(rows(kind, gpus, checked)) + CLOSING


LOG = log()
ROWS = list(rows())
TABLE = "gpus,collective,size_bytes,time_us\n" + "".join(
    f"8,all_reduce,{size},{time_us}\n" for size, time_us in zip(SIZES, TIMES, strict=True)
)


@pytest.fixture
def read_all(tmp_path):
    def read_all(content, name="x.log", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_series(tmp_path / name, **options)

    return read_all


@pytest.fixture
def read(read_all):
    def read(*arguments, **options):
        [series] = read_all(*arguments, **options)
        return series

    return read


def assert_sound(series, kind="all_reduce", gpus=8):
    assert (series.collective, series.gpus, series.flaws) == (kind, gpus, ())
    assert (series.sizes, series.times_us) == (SIZES, TIMES)


def prefixed(prefix):
    return "".join(prefix + line for line in LOG.splitlines(keepends=True))


def test_a_log_tells_its_hardware(read):
    series = read(log(gpus=16).replace("nGpus 1", "nGpus 8"))
    assert (series.hosts, series.device, series.dtype) == (2, "Acme X1", "float")
    assert (series.gpus_per_thread, series.network, series.algorithm) == (8, None, None)


@pytest.mark.parametrize(
    "content",
    [
        *(LOG.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be")),
        *(LOG.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\x1b[0m\n\x1b[1;32m", "\n\0")),
        *(LOG.replace("\n", f"\n{DEBUG}Channel 00/02 :    0   1   2\n"), LOG.replace("  ", "\t")),
        *map(prefixed, ["[1,0]<stdout>:", " 0: ", "[pod/a-0/b] ", "2025-01-02T03:04:05.678Z "]),
        *map(prefixed, ["1735787045 ", "1735787045.25 ", "Jan 02 03:04:05 a b[7]: ", "| "]),
        *(LOG.upper(), LOG.replace(" ", "\xa0"), gzip.compress(LOG.encode())),
        LOG.replace("sum  -1", "sum  -1[1,0]<stdout>:"),
        LOG.replace("sum  -1", f"sum  -1{DEBUG}Launch mode Parallel\n{DEBUG}Connected\n"),
        LOG.replace("gpu-0", "3f2a").replace("  0  ", "  03f2a:41:97 [0] NCCL INFO Connected\n "),
        f"a: Test NCCL failure x.cu:9\n{LOG}a: Test CUDA failure x.cu:9\n",
        LOG.replace("  0  ", f"  0{DEBUG}Connected\n  "),
        LOG.replace("# Using devices", "Größe").encode("cp1252"),
        '{"job": 7}\n' + LOG,
        "".join(ROWS),
        ",".join(HEADER.split())
        + "\n"
        + "".join(",".join(["", *row.split()]) + "\n" for row in ROWS),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(read, content):
    assert_sound(read(content))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("size count type redop time algbw busbw error", "sum 1000.0 8.00 14.00 2e-07"),
        ("size count type redop root time algbw busbw error", "sum -1 1000.0 8.00 14.00 N/A"),
        ("bytes N type op time algbw busbw res", "sum 1.000 8.00 14.00 1e-06"),
        (
            "size count type redop root time algbw busbw #wrong algo proto nchannels timestamp",
            "sum -1 1000.0 8.00 14.00 0 RING SIMPLE 32 2025-01-02 03:04:05",
        ),
        (
            "size count type redop root" + " time algbw busbw #wrong i_min i_max i_p99 i_cv%" * 2,
            "sum -1 1.0e+03 8.00 14.00 0 990 1010 1009 0.5 2000 4.00 7.00 0 1990 2010 2009 0.5",
        ),
        ("size count type redop min max avg algbw busbw", "sum 990 1010 1000.0 8.00 14.00"),
    ],
)
def test_columns_are_found_by_their_names(read, header, row):
    series = read(f"# {header}\n 8000000 2000000 float {row}\n{CLOSING}")
    assert (series.collective, series.gpus, series.flaws) == ("all_reduce", 8, ())
    assert (series.sizes, series.times_us) == ((8_000_000,), (1000,))


def test_an_early_all_gather_is_not_taken_for_a_broadcast(read):
    # It counted 7/8 of the 8 MB in both bandwidths.
    header = "# size count type time algbw busbw error\n"
    series = read(f"{header} 8000000 250000 float 1000.0 7.00 7.00 0e+00\n", "allgather.txt")
    assert (series.collective, series.gpus, series.flaws) == ("all_gather", 8, ())


@pytest.mark.parametrize("gpus", [2, 8, 72])
@pytest.mark.parametrize("kind", sorted(PRINTS.keys() - {"gather"}))
def test_the_collective_is_inferred(read, kind, gpus):
    series = read(log(kind, gpus))
    assert_sound(series, kind, gpus)
    assert "does not name its collective" in series.warnings[0]


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        (log("all_to_all", checked=False), ("all_gather", "all_to_all")),
        (log("all_reduce", 2, checked=False), ("all_reduce", "sendrecv")),
        (log("gather"), ("gather", "scatter")),
    ],
)
def test_what_the_rows_leave_open_is_not_guessed(read, text, candidates):
    series = read(text)
    assert (series.collective, series.candidates) == (None, candidates)
    for name in candidates:
        assert read(text, collective=name).collective == name
        assert read(text, f"h100-{name.replace('_', '')}.log").collective == name
        assert read(f"$ mpirun -np 8 ./build/{name}_perf -b 8\n{text}").collective == name


def test_a_misleading_file_name_loses_to_the_rows(read):
    assert_sound(read(LOG, "all_gather.log"))


def test_the_option_may_not_contradict_the_rows(read):
    with pytest.raises(InputError, match=r"all_gather.` contradicts .* 1\.75, .* all_reduce"):
        read(LOG, collective="all_gather")


def test_the_option_leaves_a_named_run_alone(read_all):
    text = "# Collective test starting: all_reduce_perf\n" + LOG + log("all_to_all", checked=False)
    named, unnamed = read_all(text, collective="AllToAll")
    assert (named.collective, unnamed.collective) == ("all_reduce", "all_to_all")
    assert "`collective` does not apply" in named.warnings[0]


@pytest.mark.parametrize("listed", [[], [0, 1, 2], [7, 40]])
@pytest.mark.parametrize("kind", ["all_reduce", "all_to_all"])
def test_ranks_missing_from_the_list_are_inferred(read, kind, listed):
    assert_sound(read(log(kind, 72, listed=listed)), kind, 72)


def test_a_broadcast_does_not_tell_its_ranks(read):
    text = log("broadcast", listed=[0, 5])
    assert read(text).gpus is None
    assert read(f"{DEBUG}comm 0x1 rank 0 nranks 8 cudaDev 0\n{text}").gpus == 8


def test_a_split_run_counts_one_communicator(read):
    series = read(log("broadcast", 2, groups=8))
    assert (series.gpus, series.hosts) == (2, 2)
    assert "8 communicators" in series.warnings[0]


def test_each_run_keeps_what_was_said_about_it(read_all):
    crossed = LOG.replace(HEADER, f"{DEBUG}Channel 00 : 1 -> 8 [send] via NET/IB/0\n{HEADER}")
    first, second, third = read_all(f"{LOG}+ NCCL_ALGO=Tree ./a.out\n{crossed}{LOG}")
    assert second.source.endswith("x.log, run 2 (line 19)")
    assert [each.algorithm for each in (first, second, third)] == [None, "tree", None]
    assert [each.network for each in (first, second, third)] == [
        *(None, "line 29: via NET/IB/0", None)
    ]


@pytest.mark.parametrize(
    "line",
    [
        *("NET/IB : Using [0]mlx5_0:1/IB", "Using network IB", "Bootstrap : Using eth0"),
        *("Channel 00/0 : 3[3] -> 4[0] via P2P/MNNVL", "Cuda failure 'not supported'"),
        "NCCL_NVLS_ENABLE set by environment to 1.",
    ],
)
def test_harmless_debug_lines_are_no_evidence(read, line):
    series = read(LOG.replace(HEADER, f"{DEBUG}{line}\n{HEADER}"))
    assert (series.network, series.algorithm, series.flaws) == (None, None, ())


def test_evidence_after_the_closing_line_counts(read):
    assert read(f"{LOG}{DEBUG}1 -> 8 via NET/Socket/0\n").network == "line 18: via NET/Socket/0"


def test_a_size_with_three_decimals_is_not_multiplied_by_1000(read):
    assert read("size,time\n512.000,1.5\n").sizes == (512,)


def test_types_are_apart_and_cycles_together(read_all):
    table = "".join(ROWS)
    floats, ints = read_all(LOG.replace(table, table * 2 + table.replace("float", "int32")))
    assert (floats.dtype, floats.sizes) == ("float", SIZES * 2)
    assert ints.source.endswith("x.log, int32 sum")
    assert_sound(ints)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LOG.replace(ROWS[1], ROWS[1][:-2] + "17\n"), "1 of 3 rows have wrong values.* line 13"),
        (LOG.replace("#wrong", "error").replace("  0\n", "  1e+00*\n"), "checks failed"),
        (LOG.replace("0 OK", "3 FAILED"), "line 15: 3 out of bounds"),
        (LOG.partition(ROWS[0])[0], "no complete row"),
        (LOG.partition(ROWS[2])[0], "cut short after line 13"),
        (LOG.partition("2500.00")[0] + "25", "middle of a row, at line 14"),
        (LOG.partition(ROWS[2])[0] + "a: Test NCCL failure x.cu:9 'oops'", "line 14: .*oops"),
        (LOG.replace("agg iters: 1", "agg iters: 4"), "-m 4"),
        (LOG.replace(" time ", " cputime "), "-C 1"),
        (LOG.replace("2500.00", "250.00"), "line 14: .* algbw"),
        (LOG.replace(HEADER, f"{DEBUG}0 -> 1 via SHM/direct\n{HEADER}"), "host memory"),
        ("# Collective test starting: broadcast_perf\n" + LOG, "1.75 does not fit broadcast"),
        (TABLE.replace("40.25", "fast"), "line 3: the size or the time"),
        (TABLE.replace("40.25", "-4"), "line 3: the size or the time"),
        (TABLE.replace("40.25", "0"), "line 3: .* no time"),
        (TABLE.replace("\n8,", "\n8.5,"), "line 2: '8.5' is not a number of GPUs"),
    ],
)
def test_a_flaw_names_its_cause(read, text, cause):
    [flaw] = read(text).flaws
    assert re.search(cause, flaw)


def test_a_log_cut_anywhere_before_its_last_row_ends_is_never_sound(read):
    for end in range(LOG.index("\n"), LOG.index(CLOSING) - 1):
        assert read(LOG[:end]).flaws, LOG[:end]


def test_a_log_that_reached_its_largest_size_needs_no_closing_line(read):
    text = LOG.replace(f"maxBytes {SIZES[-1]}", f"maxBytes {2**40}").removesuffix(CLOSING)
    assert read(text).flaws
    assert_sound(read(text.replace(HEADER, f"# Reducing maxBytes to {2**30} due to\n{HEADER}")))


@pytest.mark.parametrize("torn", [ROWS[1].partition("-1")[2], ROWS[1][:50] + "\n"])
def test_a_torn_row_is_skipped(read, torn):
    series = read(LOG.replace(ROWS[1], torn))
    assert (series.sizes, series.flaws) == (SIZES[::2], ())
    assert "line 13: a torn row was skipped" in series.warnings


def report(**changes):
    """nccl-tests' -J, from two processes of four GPUs."""

    def half(size, time_us):
        algbw = size / time_us / 1e3
        return {"time": time_us, "alg_bw": algbw, "bus_bw": algbw * 1.75, "nwrong": 0.0}

    results = [
        {"size": size, "count": size // 4, "type": "float", "redop": "sum", "root": "    -1"}
        | {"out_of_place": half(size, time_us), "in_place": half(size, time_us + 1)}
        for size, time_us in zip(SIZES, TIMES, strict=True)
    ]
    devices = [{"group": 0, "hostname": host, "device_info": "Acme X1"} for host in "ab"]
    return json.dumps(
        {
            "args": ["./build/all_reduce_perf", "-g", "4"],
            "env": ["NCCL_ALGO=Ring"],
            "nccl_version": 22800,
            "config": {"nthreads": 1, "ngpus": 4, "devices": devices},
            "results": results,
            "out_of_bounds": {"count": 0, "okay": "true"},
        }
        | changes
    )


def test_the_json_of_nccl_tests(read, read_all):
    series = read(report())
    assert_sound(series)
    assert (series.hosts, series.device, series.gpus_per_thread) == (2, "Acme X1", 4)
    assert (series.algorithm, series.warnings) == ("ring", ())
    assert len(read_all(report() + "\n" + report())) == 2
    assert "checks failed" in read(report(out_of_bounds={"count": 2})).flaws[0]
    assert "checks failed" in read(report().replace('"nwrong": 0.0', '"nwrong": 5.0')).flaws[0]
    assert "-C 1" in read(report().replace('"time"', '"cpu_time"')).flaws[0]
    assert "cut short" in read(report().replace("out_of_bounds", "end_time")).flaws[0]


RECORDS = [
    {"numCycle": 0, "name": "AllReduce", "nodes": 1, "ranks": 4, "ranksPerNode": 4}
    | {"gpusPerRank": 2, "size": size, "type": "float", "redop": "sum", "inPlace": in_place}
    | {"time": time_us + in_place, "algBw": round(size / (time_us + in_place) / 1e3, 3)}
    | {"busBw": round(size / (time_us + in_place) / 1e3 * 1.75, 3), "wrong": "0"}
    for size, time_us in zip(SIZES, TIMES, strict=True)
    for in_place in (0, 1)
]
# The header is one name short of the rows: it lacks `nodes`.
EXPORT = (
    "numCycle,collective,ranks,rankspernode,gpusperrank,size,type,redop,inplace,time,algbw,busbw,"
    "#wrong\n" + "".join(",".join(map(json.dumps, each.values())) + "\n" for each in RECORDS)
)


@pytest.mark.parametrize(
    "text",
    [
        EXPORT,
        EXPORT.replace('"AllReduce",1,', '"AllReduce",'),
        EXPORT.replace('"sum",1,', '"sum",1.0,'),
        json.dumps(RECORDS, indent=1),
        "\n".join(map(json.dumps, RECORDS)),
    ],
    ids=["csv", "csv without nodes", "csv of floats", "json", "json lines"],
)
def test_the_exports_of_rccl_tests(read, text):
    assert_sound(read(text))
    assert "checks failed" in read(text.replace('"0"', '"3"', 1)).flaws[0]


def test_in_place_times_serve_where_there_are_no_others(read):
    assert read(json.dumps(RECORDS[1::2])).times_us == (13.5, 41.25, 2501)


def test_the_json_of_simrun_collective(read):
    listed = [
        {"size_bytes": size, "time_us": time_us, "algorithm": "ring"}
        for size, time_us in zip(SIZES, TIMES, strict=True)
    ]
    series = read(json.dumps({"pod": "p", "type": "all_gather", "gpus": 4, "rows": listed}))
    assert_sound(series, "all_gather", 4)
    assert series.algorithm is None  # each row has what `auto` chose


@pytest.mark.parametrize(
    ("setting", "algorithm", "warnings"),
    [("ALGO=Ring,Tree", "ring,tree", 0), ("NVLS_ENABLE=0", "^nvls", 0), ("PROTO=LL", None, 1)],
)
def test_settings_that_narrow_nccls_choice(read, setting, algorithm, warnings):
    line = f"NCCL_{setting.replace('=', ' set by environment to ')}"
    series = read(LOG.replace(HEADER, f"{DEBUG}{line}\n{HEADER}"))
    assert (series.algorithm, "".join(series.warnings).count("NCCL_PROTO")) == (algorithm, warnings)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffOur runs, May\n\n" + TABLE.upper().replace("\n", ",,\r\n,,,\r\n") + "From the lab\n",
        "sep=;\n" + TABLE.replace(",", ";").replace(".", ",").replace("2500,0", "2.500,0"),
        TABLE.replace(",", "\t").replace(".", ",").encode("utf-16"),
        TABLE.replace("2359296", '"2,359,296"').replace("2500.0", '"2,500"'),
        TABLE.replace("8,all_reduce,9216", "8.0,\x1b[32mall_reduce\x1b[0m,9216") + "Total,,9,9",
        "size,time,gpus,name\n"
        + "".join(f"{s}.000,{t},8,allreduce\n" for s, t in zip(SIZES, TIMES, strict=True)),
        TABLE.replace("9216", "9 KiB").replace("603979776", "603 979 776"),
        TABLE.replace("size_bytes,time_us", "Size (B), Time (µs)").encode("cp1252"),
        TABLE.replace("_us", "_ms").replace(".5", ".5e-3").replace(".25", ".25e-3")[:-7] + "2.5",
        TABLE.replace("8,all_reduce,2", "gpus,collective,size_bytes,time_us\n8,AllReduce,2"),
    ],
    ids=range(11),
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert_sound(read(text))


def test_a_table_has_a_series_for_each_system_and_source(read_all):
    first, second, third = read_all(
        "system,gpus,collective,algo,size_bytes,time_us,source_id\n"
        "b,2,reduce,auto,8,1,s\na,2,reduce,Ring,8,2,s\nb,2,reduce,auto,8,3,t\nb,2,reduce,auto,9,4,s"
    )
    assert (first.system, first.origin, first.times_us, first.algorithm) == ("b", "s", (1, 4), None)
    assert (second.system, second.algorithm, third.origin) == ("a", "ring", "t")


def test_a_table_of_sizes_and_times_alone_needs_the_option(read):
    assert read("size,time\n8,1.5\n").collective is None
    series = read("size,time\n8,1.5\n", collective="reduce")
    assert replace(series, source="") == Series("", "reduce", None, (8,), (1.5,))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\ufeff \n", "is empty"),
        ("name: pod\n", "no table"),
        ("size,time\n", "no table"),
        ("a: Test CUDA failure x.cu:9 'no device'\n", "line 1: .*no device"),
        (bytes(range(256)), "binary"),
        (b"PK\x03\x04", "Office file"),
        (gzip.compress(LOG.encode())[:-20], "truncated"),
        (report()[:-50], "cut short"),
        ('{"a":' * 100_000, "too deeply"),
        ('{"traceEvents": []}', "profiler trace"),
        (TABLE[:-15], "3 cells in line 4"),
        (TABLE.replace("40.25", "40,25"), "5 cells in line 3"),
        ("size;time\n8;1,250\n", "1,250 in line 2, which may have decimals or thousands"),
        ("size,time\n1.07E+09,5\n", "line 2, a size that a spreadsheet has rounded"),
    ],
)
def test_a_file_with_nothing_to_read_is_refused(read, content, cause):
    with pytest.raises(InputError, match=rf"x\.log .*{cause}") as caught:
        read(content)
    assert caught.value.remediation


def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"pipe": "a pipe", "": "a folder", "no": "not exist", "\0": "read"}.items():
        with pytest.raises(InputError, match=cause):
            read_series(tmp_path / name)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(lines, "MAX_LOG_BYTES"), (lines, "MAX_LINES"), (lines, "MAX_LINE_BYTES"), (runs, "MAX_ROWS")],
)
def test_limits_hold_after_decompression(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2000)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress((LOG + "x" * 2000 + ROWS[0] * 2000).encode()))


@pytest.mark.parametrize("piece", ["1", "1 ", " ", "[", "a:1", "rank 1 ", "size count ", ","])
def test_long_lines_are_passed_over(read, piece):
    noise = f"#  {piece * 50_000}\n#  {piece * (1900 // len(piece))} NCCL INFO\n" * 20
    assert_sound(read(LOG.replace(HEADER, HEADER + noise)))


@given(
    st.sampled_from([LOG, TABLE, EXPORT, report()]),
    st.integers(0, 1500),
    st.integers(0, 20),
    st.text('0159.,;e-"{}[]\n #*²', max_size=6),
)
def test_damage_gives_series_or_a_message(read_all, text, at, length, patch):
    at %= len(text)
    with suppress(InputError):
        for series in read_all(text[:at] + patch + text[at + length :]):
            assert series.flaws or len(series.sizes) == len(series.times_us) > 0


@pytest.mark.parametrize("load", [simcore.load_pod, simcore.load_workload])
@pytest.mark.parametrize(
    "text",
    [LOG, prefixed("[1,0]<stdout>:"), f"Nodes: 2\n{DEBUG * 50}\n{LOG}", EXPORT, report()],
    ids=range(5),
)
def test_a_log_in_place_of_a_pod_or_workload_is_named(tmp_path, load, text):
    (tmp_path / "x").write_text(text)
    with pytest.raises(SimcoreError, match=r"nccl-tests .*simrun calibrate"):
        load(tmp_path / "x")


def test_a_workload_may_quote_a_log(tmp_path):
    quoted = prefixed("# ")
    (tmp_path / "x").write_text(f"{quoted}ranks: 2\nops: [{{type: barrier}}]\n")
    assert simcore.load_workload(tmp_path / "x").ranks == 2

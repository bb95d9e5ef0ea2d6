"""What the pages say, and that they stay bounded at the extremes."""

import itertools
import re
from dataclasses import replace

import matplotlib
import msgspec
import pytest

import simcore
from simcore.analysis.sweep.ranking import pareto_front
from simcore.model.pod import with_fields
from simcore.reports import pod as pod_section
from simcore.reports import theme
from simcore.reports.comparison import comparison_page
from simcore.reports.run import run_page
from simcore.reports.svg import inline
from simcore.reports.sweep import sweep_page
from support import collective, compute, pod, run, send, workload
from support.report_cases import HOSTILE, PAGES, html_of, lanes_by_rate, step, sweep_of


def sections(page):
    return {section.topic: section for section in page.sections}


def rows(page, topic):
    return [tuple(row) for row in sections(page)[topic].tables[0].rows]


@pytest.mark.parametrize("kind", PAGES)
def test_ids_are_unique_references_resolve_and_colours_follow_the_theme(kind):
    html = html_of(kind)
    ids = re.findall(r' id="([^"]*)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', html)) <= set(ids)
    assert not re.findall(r"(?:fill|stroke)(?:: |=\")#\w+", html)
    assert "</script>" not in html
    assert not re.search("[\x01\u202e]|W{100}|https?:", html)


def test_the_theme_has_the_contrast_that_axe_cannot_check_inside_a_chart():
    def luminance(colour):
        linear = [((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in bytes.fromhex(colour[1:])]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    least = {"ink": 4.5, "muted": 4.5} | dict.fromkeys(
        ("grey", "blue", "orange", "green", "purple", "gold"), 3
    )
    for name, mode in itertools.product(least, (0, 1)):
        low, high = sorted(luminance(theme.THEME[key][mode]) for key in (name, "paper"))
        assert high / low >= least[name], name


def test_a_users_matplotlibrc_changes_no_byte():
    with matplotlib.rc_context({"svg.image_inline": False, "axes.labelsize": 30}):
        assert PAGES["sweep"]().html() == html_of("sweep")


def test_a_run_is_told_by_gpu_and_not_by_rank():
    # 4 MB at 400 GB/s is 10 µs, and latency adds 1.4 µs: all of it after 30 µs of compute.
    work = workload(compute(30, ranks=[0]), send(0, 1, 4_000_000), ranks=2, tokens=1000)
    result = simcore.simulate(pod(), work, mapping=[6, 2])
    page = run_page("my run.h5", result)

    assert page.verdict == result.bottlenecks.verdict
    assert page.headline == "Compute-bound: compute is 73% of the critical path"
    assert rows(page, "Critical path")[:2] == [
        ("Compute", "30 µs", "72.5%"),
        ("Link serialization", "10 µs", "24.2%"),
    ]
    assert rows(page, "Traffic") == [("GPU 6", "GPU 2", "3.815 MiB", "100.0%")]
    assert [row[:2] for row in rows(page, "Timeline")] == [("GPU 2", "0.0%"), ("GPU 6", "72.5%")]
    assert rows(page, "Throughput")[0][-1] == f"{1000 / result.sim_time_us * 1e6:,.0f}"
    assert ("Command", "simrun replay 'my run.h5'") in rows(page, "Reproduce")
    assert all(section.tables[0].rows for section in page.sections if section.chart)


def test_a_queue_at_hbm_and_a_fault_are_not_put_in_the_network():
    # Seven senders of 1 MiB, each as fast as the receiver's HBM: six of them pile up there.
    page = run_page("", run(collective("gather", "8MiB", "direct"), on=pod(hbm=10)))
    assert "at HBM, was 6 MiB, before GPU 0" in sections(page)["Utilisation"].note
    worn = with_fields(pod(), {"scale_out.pods": 2, "faults": [{"rail_down": 0}]})
    assert pod_section.section(worn, range(16)).finding.endswith("joined by a network; 1 fault")


def test_operations_that_overlap_count_once_in_the_timeline():
    ops = compute(10, stream="a"), compute(4, stream="b", after=[]), compute(10, stream="a")
    assert rows(run_page("", run(*ops)), "Timeline")[0] == ("GPU 0", "100.0%", "0.0%", "0.0%")


def test_faults_seeds_mfu_and_calibration_are_shown():
    page = PAGES["run"]()
    assert sections(page)["Pod"].tables[1].rows == [
        ("GPU 5", "1 lane a link", "the start", "the end"),
        ("Switch 1", "down", "300 µs", "600 µs"),
    ]
    assert [row[0] for row in rows(page, "Seeds")] == ["0", "1"]
    assert "GPU 5" in [row[0] for row in rows(page, "Timeline")]

    work = replace(workload(compute(1e6), ranks=8), model_flops=4e14, peak_tflops=100.0)
    page = run_page("", simcore.simulate(simcore.load_pod("h100-sxm"), work))
    assert ("MFU", "50.0%") in [figure[:2] for figure in page.figures]
    assert dict(rows(page, "Pod"))["Software"].startswith("Calibrated as h100-sxm")


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: run(compute(0), on=pod(2)), "No verdict"),
        (lambda: run(compute(5), on=pod(2)), "No data moved"),
        (lambda: simcore.simulate(pod(2), step(), until="1ns"), "still under way"),
    ],
    ids=["no time", "no communication", "no iteration"],
)
def test_a_page_says_what_it_lacks(make, said):
    result = make()
    assert said in run_page("run.h5", result).html()
    assert comparison_page([("a", result), ("b", run(compute(5)))]).verdict.startswith("B ")


def test_a_page_does_not_grow_with_iterations_or_names():
    ops = [compute(1, name=f"op {index}", jitter=0.1) for index in range(100)]
    work = workload(*ops, collective("all_reduce", 4096), repeat=2000, tokens=8)
    html = run_page("run.h5", simcore.simulate(pod(2), work)).html()
    assert len(html) < 600_000
    assert "The first 24 of 101 rows" in html


@pytest.mark.parametrize("nodes", [1, 512])
def test_a_huge_pod_is_drawn_in_part_and_with_its_fault(nodes):
    fields = {"nodes": nodes, "faults": [{"gpu": 100 if nodes == 1 else 2000, "lanes": 1}]}
    huge = with_fields(pod(4096 // nodes, switches=40), fields)
    svg = inline(pod_section.section(huge, range(4096)).chart, "wide", "a")
    assert len(svg) < 100_000
    assert "var(--orange)" in svg


def test_a_comparison_leads_with_the_fastest_and_names_each_run_by_its_letter():
    page = PAGES["comparison"]()
    assert page.headline == "C (pod, link.lanes=4) is the fastest"
    assert "than the runner-up, A (pod, link.lanes=2)." in page.verdict
    assert "95 % confidence" in page.details[1]
    assert sections(page)["Runs"].tables[1].rows == [
        ("B", "link.lanes 2 → 1"),
        ("C", "link.lanes 2 → 4"),
    ]

    sides = [("a", run(send(0, 1, 256), engine=engine)) for engine in ("rate", "rate", "line")]
    page = comparison_page(sides)
    assert "The engines differ: rate in A, line in C." in page.warnings
    assert "no confidence interval" in sections(page)["Changes"].note


def test_lanes_by_rate_shows_the_fastest_over_further_fields_and_says_so():
    document = lanes_by_rate()
    page = sweep_page(document)
    assert "further fields (mode), a cell shows its fastest" in sections(page)["Lanes × rate"].note
    cells = rows(page, "Lanes × rate")
    assert len(cells) == 9
    for lanes, rate, mode, _, _ in cells:
        times = {
            values["mode"]: point.sim_time_us
            for point in document.points
            if f"{(values := point.values)['link.lanes']}x{values['link.lane_rate_gbps']}"
            == f"{lanes}x{rate}"
        }
        assert times[mode] == min(times.values())
    assert {row[0] for row in rows(page, "Not run")} >= {"VAL_PARAM_RANGE"}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--vary", "link.lanes=2"], "1 of 1 point"),
        (["--vary", "link.lanes=3,5"], "2 points did not run"),
        (["--vary", "link.lanes=1,2", "--until", "1us"], "No point finished"),
        (["--vary", "algorithm=ring,direct", "--until", "1ms"], "tokens/s at algorithm=direct"),
    ],
)
def test_a_sweep_with_little_to_draw(options, said):
    assert said in sweep_page(sweep_of(*options)).html()


def test_a_sweep_leads_with_its_choice_or_else_with_its_stored_sentence():
    document = sweep_of("--vary", "name='a: b'")
    page = sweep_page(document)
    assert page.headline == "The cheapest point within 2% of the best is name=a: b"
    assert f"{page.headline}: {page.details[0]}" == page.verdict == document.verdict
    document.verdict = "Another version chose: this."
    page = sweep_page(document)
    assert (page.headline, page.verdict) == (document.verdict, document.verdict)
    assert page.details == [document.certainty]


def test_a_sweep_of_thousands_is_bounded_and_gridded_by_its_most_telling_fields():
    document = sweep_of("--vary", "link.lanes=2")
    document.fields = ["idle", "x", HOSTILE]
    document.points = points = [
        msgspec.structs.replace(
            document.points[0],
            values={"idle": idle, "x": x, HOSTILE: y},
            pareto=False,
            sim_time_us=1e6 / x / y**0.5,
            cost=x * y,
        )
        for idle, x, y in itertools.product("ab", range(1, 61), range(1, 61))
    ]
    for index in pareto_front(points, "sim_time_us"):
        points[index].pareto = True
    page = sweep_page(document)
    assert "further fields (idle)" in sections(page)["Grid"].note
    assert len(page.html()) < 600_000

"""The page of a sweep."""

from collections import defaultdict

from simcore.analysis.sweep.ranking import NEAR_BEST, Target, cell, judge, subject, time_metric
from simcore.analysis.sweep.sweep_json import PointResult, SweepDocument, coded_warnings
from simcore.reports import pareto, sweep_grid
from simcore.reports.page import Page, Section, Table
from simcore.reports.ranked_points import RankedPoints
from simcore.reports.words import NOTHING, number, sentence, share, short, time
from simcore.results.bottlenecks import LIMITS
from simcore.units import counted

_MOST_POINTS = 60


def sweep_page(document: SweepDocument) -> Page:
    points = RankedPoints(document)
    failed = [point for point in document.points if not point.valid]
    sections = []
    if len(points.ranked) > 1 and points.varied:
        sections += [sweep_grid.section(points), pareto.section(points)]
    if len(failed) < len(document.points):
        sections.append(_ran(points))
    if failed:
        sections.append(_failed(points, failed))
    headline, details = _verdict_parts(document)
    return Page(
        "sweep",
        f"{short(document.workload)} on {short(document.pod)} · {subject(document)}",
        document.verdict,
        short(headline, 240),
        [*details, *filter(None, [document.certainty])],
        _figures(points, len(failed)),
        coded_warnings(document),
        [*sections, _setup(points)],
    )


def _verdict_parts(document: SweepDocument) -> tuple[str, list[str]]:
    """The headline and the details. A stored verdict that the points no longer give stays whole."""
    target = Target.parse(document.target.asked) if document.target else NEAR_BEST
    time_key = time_metric(document.until_us)
    verdict = judge(document.points, document.metric, target, time_key, document.cost_unit)
    if verdict.text != document.verdict:
        return document.verdict, []
    evidence = [f"{verdict.evidence}."] if verdict.evidence else []
    return verdict.headline, [*evidence, *verdict.notes]


def _figures(points: RankedPoints, failed: int) -> list[tuple[str, str, str]]:
    figures = []
    if points.ranked:
        best = points.ranked[0]
        named = {"Recommended": points.chosen, "Fastest": None if best is points.chosen else best}
        for label, point in named.items():
            if point:
                cost = f"for {number(point.cost)} {points.cost_unit}"
                remark = f"tokens/s {cost}" if points.is_rate else cost
                figures.append((label, points.figure(point), remark))
        fastest_cost = best.figure("cost")
        if points.chosen and (saved := fastest_cost - points.chosen.figure("cost")) > 0:
            saving = share(saved, fastest_cost)
            figures.append(("Cost saved", saving, "against the fastest"))
    count = len(points.document.points)
    return [*figures, ("Points that ran", f"{count - failed:,}", f"of {count:,}")]


def _ran(points: RankedPoints) -> Section:
    every = points.document.points
    ranked = set(map(id, points.ranked))
    ran = points.ranked + [point for point in every if point.valid and id(point) not in ranked]
    key = time_metric(points.document.until_us)
    cells = [
        (
            *points.cells(point, points.varied),
            time(getattr(point, key)),
            *map(number, (point.tokens_per_sec, point.cost, point.lanes, point.switch_ports)),
            _limit(point),
            "recommended" if point is points.chosen else "yes" if point.pareto else "no",
        )
        for point in ran
    ]
    texts = points.headers(points.varied)
    figures = "Time" if key == "sim_time_us" else "An iteration", "Tokens/s", "Cost", "All lanes"
    columns = *texts, *figures, "Switch ports", "Limit", "On the front"
    limits = [_limit(point) for point in ran]
    commonest = max(dict.fromkeys(limits), key=limits.count)
    finding = f"{counted(len(ran), 'point')} ran"
    if commonest != NOTHING:
        count = f"{limits.count(commonest):,} of {counted(len(ran), 'point')}"
        finding = f"{sentence(commonest)} is the limit in {count}"
    note = "The limit is the largest part of a point's critical path. sweep.csv has every point."
    table = Table(
        "Fastest first" if ranked else "As listed", columns, cells, len(texts), _MOST_POINTS
    )
    return Section("Points", finding, note, tables=[table])


def _limit(point: PointResult) -> str:
    return LIMITS[point.limit][0] if point.limit in LIMITS else NOTHING


def _failed(points: RankedPoints, failed: list[PointResult]) -> Section:
    by_error = defaultdict(list)
    for point in failed:
        for error in point.errors:
            by_error[error.code, error.message, error.remediation].append(point)
    cells = [
        (*error, points.settings(first) + (f" and {len(others):,} more" if others else ""))
        for error, (first, *others) in by_error.items()
    ]
    table = Table("By error", ("Code", "Cause", "Fix", "Points"), cells, 4)
    return Section("Not run", f"{counted(len(failed), 'point')} did not run", tables=[table])


def _setup(points: RankedPoints) -> Section:
    document, facts = points.document, []
    for field in document.fields:
        values = list(dict.fromkeys(cell(point.values[field]) for point in document.points))
        more = f" and {len(values) - 12:,} more" if len(values) > 12 else ""
        facts.append((short(field), ", ".join(map(short, values[:12])) + more))
    prices = (f"{part}={cell(price).removesuffix('.0')}" for part, price in document.prices.items())
    given = {
        "Engine": document.engine,
        "Model version": document.model_version,
        "First seed": document.seed,
        "Seeds averaged": document.seeds,
        "Until": time(document.until_us) if document.until_us else "",
        "Target": document.target.asked if document.target else "",
        "Prices": ", ".join(prices),
    }
    settings = [(label, short(value, 200)) for label, value in given.items() if value != ""]
    tables = [Table("Values", (), facts), Table("Settings", (), settings)]
    return Section("Reproduce", f"A sweep over {counted(len(facts), 'field')}", tables=tables)

"""The rules of a pod. Each is silent where a value that it needs is no usable number."""

from collections.abc import Iterator

from simcore.io.record_errors import shown
from simcore.model.fabric import WITH_RAILS
from simcore.model.scale_out import NEEDING_FABRIC
from simcore.validation.draft import PODS, Changes, Draft, Finding
from simcore.validation.ranges import EXTENDED, GPUS, LARGEST, OPTIONAL, is_number, written

_OUTAGE = ("rail_down", "from_us", "until_us")
_SHOWN_OF_GRAPH = 8
_EXTEND: Changes = {"limits": "extended"}


def findings(draft: Draft) -> dict[str, Finding]:
    """Every broken rule, by its name."""
    rules = (
        *(fields_in_range, gpus_in_range, pods_fit),
        *(switch_keeps_up, ports_suffice, radix_fits, a_rail_is_up, fabric_is_there),
    )
    found = {finding.rule: finding for rule in rules for finding in rule(draft)}
    if draft.has_fabric and not found:
        from simcore.validation.fabric_rules import fabric_findings  # which loads NumPy

        pod = draft.pod
        assert pod.fabric
        return {finding.rule: finding for finding in fabric_findings(pod, pod.fabric)}
    return found


def reported(value: object) -> object:
    """A value for `details`: itself where strict JSON can hold it, else a short description."""
    if value is None or isinstance(value, bool) or is_number(value):
        return value
    return value[:100] if isinstance(value, str) else shown(value)


def fields_in_range(draft: Draft) -> Iterator[Finding]:
    of_graph = 0
    for field, allowed in draft.ranges.items():
        value = draft.values.get(field)
        absent = field not in draft.values or (value is None and field in OPTIONAL)
        if absent or allowed.holds(value):
            continue
        if (of_graph := of_graph + field.startswith("fabric.links[")) > _SHOWN_OF_GRAPH and (
            field.startswith("fabric.links[")
        ):
            continue
        fixes = [{field: near} for near in (*_fitting(draft, field), *allowed.near(value))]
        if field in EXTENDED and EXTENDED[field].holds(value):
            fixes.append(_EXTEND)
        yield Finding(
            field,
            "VAL_PARAM_RANGE",
            f"{field} is {shown(value).removesuffix('.0')}; it must be {allowed}",
            {"field": field, "actual": reported(value), "allowed": allowed.allowed},
            fixes,
        )


def _fitting(draft: Draft, field: str) -> list[int]:
    """The value of `field`, if there is one, that gives each rank exactly one GPU."""
    other = {"nodes": "node.gpu_count", "node.gpu_count": "nodes"}.get(field)
    if other and draft.ranks and draft.count(other) and draft.ranks % draft.count(other) == 0:
        return [draft.ranks // draft.count(other)]
    return []


def gpus_in_range(draft: Draft) -> Iterator[Finding]:
    allowed = GPUS["extended" if draft.extended else "standard"]
    gpus, per_node = draft.pod_gpus, draft.count("node.gpu_count")
    if not gpus or allowed.holds(gpus) or (draft.extended and gpus == 1 < draft.gpus):
        return
    (bound,) = allowed.near(min(gpus, LARGEST))
    nodes = -(-bound // per_node) if gpus < bound else bound // per_node
    fixes: list[Changes] = [
        {"nodes": count} for count in (*_fitting(draft, "nodes"), nodes) if count
    ]
    if not nodes:
        fixes.append({"nodes": 1, "node.gpu_count": bound})
    if GPUS["extended"].holds(gpus):
        fixes.append(_EXTEND)
    yield Finding(
        "gpu_total",
        "VAL_PARAM_RANGE",
        f"The pod has {gpus} GPUs (nodes × node.gpu_count); "
        f"it must have {allowed.low} to {allowed.high}",
        {"field": "gpu_total", "actual": gpus, "allowed": allowed.allowed},
        fixes,
    )


def pods_fit(draft: Draft) -> Iterator[Finding]:
    most = int(GPUS["extended"].high)
    if draft.pod_gpus <= most < draft.gpus:
        yield Finding(
            "pods",
            "VAL_PARAM_RANGE",
            f"The pods have {draft.gpus} GPUs together; they may have {most}",
            {"field": "gpu_total", "actual": draft.gpus, "allowed": f"at most {most}"},
            [{PODS: most // draft.pod_gpus}],
        )


def switch_keeps_up(draft: Draft) -> Iterator[Finding]:
    """No limit lifts this one: a link cannot be faster than the lanes that it plugs into."""
    field = "link.lane_rate_gbps"
    link, switch = draft.values[field], draft.values["switch.lane_rate_gbps"]
    if is_number(link) and is_number(switch) and link > switch > 0:
        yield Finding(
            "lane_rate",
            "VAL_PARAM_RANGE",
            f"{field} is {written(link)}; it must not exceed switch.lane_rate_gbps, "
            f"which is {written(switch)}",
            {"field": field, "actual": link, "allowed": f"at most {written(switch)} Gb/s"},
            [{field: switch}, {"switch.lane_rate_gbps": link}],
        )


def ports_suffice(draft: Draft) -> Iterator[Finding]:
    """A link takes one GPU port, whatever its lanes."""
    switches, ports = draft.count("switches"), draft.count("node.gpu_ports")
    if not draft.has_one_hop:
        return
    if switches > ports and (ports or draft.is_zero("node.gpu_ports")):
        yield Finding(
            "ports",
            "VAL_PORTS_INSUFFICIENT",
            f"GPU ports {ports} < required {switches}, one for each switch",
            {"required": switches, "actual": ports},
            [{"node.gpu_ports": switches}, {"switches": ports}],
        )


def radix_fits(draft: Draft) -> Iterator[Finding]:
    """Every GPU needs a place on every switch. A wide link takes several ports."""
    radix, gpus = draft.count("switch.radix"), draft.pod_gpus
    lanes, port_lanes = draft.count("link.lanes"), draft.count("switch.per_port_lanes")
    if not (
        draft.has_one_hop and lanes and port_lanes and (radix or draft.is_zero("switch.radix"))
    ):
        return
    ports_per_link = -(-lanes // port_lanes)
    links_per_port = 1 if draft.values["switch.breakout"] is False else port_lanes // lanes or 1
    places = radix // ports_per_link * links_per_port
    needed = -(-gpus // links_per_port) * ports_per_link
    if places < gpus and needed <= LARGEST:  # beyond that, the GPUs or lanes are out of range
        note = f"Each link takes {ports_per_link} switch ports." if ports_per_link > 1 else ""
        if links_per_port > 1:
            note = f"Each switch port holds {links_per_port} links."
        yield Finding(
            "radix",
            "VAL_RADIX_EXCEEDED",
            f"Switch radix {places} < required {gpus}",
            {"required": gpus, "actual": places},
            [{"switch.radix": needed}, {"switch.breakout": True}, {"link.lanes": port_lanes}],
            note,
        )


def a_rail_is_up(draft: Draft) -> Iterator[Finding]:
    """Nothing could move, and what was in flight would wait for ever."""
    has_rails = draft.values.get("fabric.topology") in (None, *WITH_RAILS)
    rails = draft.count("switches") * has_rails
    outages = [
        [draft.values.get(f"faults[{index}].{key}", LARGEST) for key in _OUTAGE]
        for index, fault in enumerate(draft.values["faults"])
        if fault.rail_down is not None
    ]
    outages = [outage for outage in outages if all(map(is_number, outage))]
    for _, moment, _ in outages:
        down = {rail for rail, start, end in outages if start <= moment < end}
        if rails and len(down) >= rails and down >= set(range(rails)):
            yield Finding(
                "rails",
                "VAL_PARAM_RANGE",
                f"faults take all {rails} rails down at {written(moment)} us; one must stay up",
                {"field": "faults", "actual": rails, "allowed": f"at most {rails - 1} rails down"},
                [{"switches": rails + 1}],
                "Or remove one of those faults.",
            )
            return


def fabric_is_there(draft: Draft) -> Iterator[Finding]:
    """Without one these keys would do nothing."""
    if draft.has_fabric:
        return
    fields = [f"scale_out.{key}" for key in NEEDING_FABRIC]
    faults = range(len(draft.values["faults"]))
    fields += [f"faults[{index}].{key}" for index in faults for key in ("rail", "link")]
    for field in fields:
        if (value := draft.values.get(field)) is not None and value is not False:
            message = f"{field} needs a fabric, and the pod has none"
            yield Finding("fabric", "VAL_TOPOLOGY", message, {"field": field}, [{"fabric": {}}])
            return

"""What a pod takes to build, and what that costs at the user's prices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from simcore.errors import CodedWarning, InputError, option
from simcore.model.pod import Pod
from simcore.topology.graph import switch_ports
from simcore.topology.link import ROUTER
from simcore.topology.wiring import wiring_of
from simcore.units import exact, parse_bit_rate, quantity

DEFAULT_UNIT = "Tb/s bought"

_DEAREST = 10**15
Item = tuple[str, Fraction | None]  # a part, and the lane rate if the price is for that one only
_PARTS = {part: part for part in ("lane", "port", "switch", "gpu", "nic", "cable")}
_PARTS |= {"lanes": "lane", "ports": "port", "switches": "switch", "gpus": "gpu"}
_PARTS |= {"nics": "nic", "cables": "cable"}
_RATED: dict[str, Callable[[Pod], float]] = {  # the rate that tells kinds of a part apart
    "lane": lambda pod: pod.link.lane_rate_gbps,
    "port": lambda pod: pod.switch.lane_rate_gbps,
    "nic": lambda pod: pod.scale_out.nic_gbps if pod.scale_out else 0,
}


def parts_of(pod: Pod) -> dict[str, int]:
    """Of a valid pod. Only the switch ports that hold a link count."""
    parts = _parts_of_fabric(pod) if pod.fabric else _parts_of_rails(pod)
    network = pod.scale_out if pod.pod_total > 1 else None
    nics = sum(pod.pod_nodes) * (network.nics or pod.node.gpu_count) if network else 0
    return parts | {"nic": nics, "cable": parts["cable"] + nics}


def _parts_of_rails(pod: Pod) -> dict[str, int]:
    lanes, width, gpus = pod.link.lanes, pod.switch.per_port_lanes, pod.gpu_total
    links_per_port = max(width // lanes, 1) if pod.switch.breakout else 1
    ports = sum(-(-nodes * pod.node.gpu_count // links_per_port) for nodes in pod.pod_nodes)
    return {
        "lane": gpus * pod.switches * lanes,
        "port": pod.switches * ports * -(-lanes // width),
        "switch": pod.switches * pod.pod_total,
        "gpu": gpus,
        "cable": gpus * pod.switches,
    }


def _parts_of_fabric(pod: Pod) -> dict[str, int]:
    """Inside the pods. A torus has its routers in its GPUs."""
    graph = wiring_of(pod).graph
    links = graph.links[graph.links["remote"] == 0]
    routers = np.array([name.endswith(ROUTER) for name in graph.names])
    if routers.any():
        links = links[routers[links["source"]] & routers[links["target"]]]
    ports = switch_ports(graph, pod.switch) * ~routers
    return {
        "lane": int(links["lanes"].sum()) // 2,
        "port": int(ports.sum()),
        "switch": int(np.count_nonzero(ports)),
        "gpu": graph.gpus,
        "cable": len(links) // 2,
    }


def bandwidth_Tbps(pod: Pod) -> Fraction:
    """Of a valid pod's links, switch ports, HBM and NICs together, each way."""
    parts = parts_of(pod)
    gbps = parts["lane"] * exact(pod.link.lane_rate_gbps)
    gbps += parts["port"] * pod.switch.per_port_lanes * exact(pod.switch.lane_rate_gbps)
    gbps += parts["gpu"] * 8 * exact(pod.node.hbm_bw_gbps)
    if pod.scale_out:
        gbps += parts["nic"] * exact(pod.scale_out.nic_gbps)
    return gbps / 1000


@dataclass(frozen=True)
class Prices:
    by_part: dict[Item, Fraction]  # with none, a pod costs its bandwidth
    unit: str

    @classmethod
    def parse(cls, options: Sequence[str], unit: str | None) -> Self:
        """From options such as `lane@400=25,port=60`."""
        if not options:
            if unit is not None:
                raise InputError(
                    f"{option('cost_unit')} needs prices.",
                    f"Add {option('price', 'lane=5,port=20')}.",
                )
            return cls({}, DEFAULT_UNIT)
        by_part: dict[Item, Fraction] = {}
        for written in options:
            for text in written.split(","):
                try:
                    item, price = read_price(text)
                    if by_part.setdefault(item, price) != price:
                        raise ValueError("that part has two prices")
                except ValueError as error:
                    example = option("price", "lane=5,lane@400=12,port=20,switch=900,gpu=700")
                    raise InputError(
                        f"{option('price', written)}: {error}.",
                        f"Write as in {example}, and name the unit with {option('cost_unit')}.",
                    ) from None
        return cls(by_part, unit or "cost units")

    def cost(self, pod: Pod) -> float:
        """Summed exactly, so that pods of one cost tie."""
        if not self.by_part:
            return float(bandwidth_Tbps(pod))
        return float(sum(self.of_parts(pod).values()))

    def of_parts(self, pod: Pod) -> dict[str, Fraction]:
        return {part: n * self._of(part, pod) for part, n in parts_of(pod).items() if n}

    def blind_spots(self, pods: Sequence[Pod]) -> list[CodedWarning]:
        """A warning for each costly difference among these pods that the prices miss."""
        if not self.by_part:
            return []
        texts = {}
        rates = sorted({pod.link.lane_rate_gbps for pod in pods})
        if len(rates) > 1 and not any(rate for _, rate in self.by_part):
            lanes = ",".join(f"lane@{rate:g}=N" for rate in rates[:4])
            texts["link.lane_rate_gbps"] = (
                f"A lane of {rates[-1]:g} Gb/s costs no more here than one of {rates[0]:g} Gb/s. "
                f"Price them with {option('price', f'{lanes},port=N')}."
            )
        if len({pod.gpu_total for pod in pods}) > 1 and ("gpu", None) not in self.by_part:
            fix = option("price", "gpu=N")
            texts["gpu_total"] = f"The GPU count varies, and GPUs cost nothing here. See {fix}."
        if len({pod.node.hbm_bw_gbps for pod in pods}) > 1:
            field = "node.hbm_bw_gbps"
            texts[field] = f"{field} varies, and HBM bandwidth costs nothing here."
        if len({pod.scale_out for pod in pods}) > 1 and not self.has("nic"):
            texts["scale_out"] = "scale_out varies, and NICs and their network cost nothing here."
        return [CodedWarning("UNPRICED_DIFFERENCE", text, field=key) for key, text in texts.items()]

    def has(self, part: str) -> bool:
        return any(priced == part for priced, _ in self.by_part)

    def to_dict(self) -> dict[str, float]:
        return {
            part + (f"@{float(rate):g}" if rate else ""): float(price)
            for (part, rate), price in self.by_part.items()
        }

    def _of(self, part: str, pod: Pod) -> Fraction:
        rate = _RATED[part](pod) if part in _RATED else 0
        price = self.by_part.get((part, exact(rate)), self.by_part.get((part, None)))
        if price is None and self.has(part):
            raise InputError(
                f"{option('price')} has no price for a {part} of {rate:g} Gb/s.",
                f"Add {part}@{rate:g}=N, or {part}=N for every other rate.",
            )
        return price or Fraction(0)


def read_price(text: str) -> tuple[Item, Fraction]:
    name, equals, amount = (piece.strip() for piece in text.partition("="))
    word, at, rate = name.partition("@")
    if not equals:
        raise ValueError(f"{name!r} is not PART=PRICE")
    if (part := _PARTS.get(word.strip().lower())) is None or (at and part not in _RATED):
        raise ValueError(f"{name!r} is not a part that has a price")
    price, unit = quantity(amount)
    if unit or not 0 <= price <= _DEAREST:
        raise ValueError(f"{amount!r} is not a plain number from 0 to 1e15")
    if (gbps := parse_bit_rate(rate) if at else None) is not None and not 0 < gbps <= _DEAREST:
        raise ValueError(f"no lane runs at {rate}")
    return (part, gbps), price

"""What a job's environment tells NCCL about the paths and the algorithms that it may take."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from simcore.io.record_errors import shown

_NOT_SIMULATED = ("NCCL_TESTS_SPLIT", "NCCL_TESTS_SPLIT_MASK")
VARIABLES = (
    *("NCCL_MNNVL_ENABLE", "NVIDIA_IMEX_CHANNELS", "NCCL_P2P_DISABLE", "NCCL_NVLS_ENABLE"),
    *("NCCL_IB_DISABLE", "NCCL_IB_HCA", "NCCL_NET", "NCCL_NET_PLUGIN"),
    *("NCCL_ALGO", "NCCL_PROTO", "NCCL_COLLNET_ENABLE", "NCCL_P2P_LEVEL", "NCCL_CUMEM_ENABLE"),
    *_NOT_SIMULATED,
)
FUNCTIONS = ("broadcast", "reduce", "allgather", "reducescatter", "allreduce")
ALGORITHMS = ("ring", "tree", "nvls", "nvlstree", "pat", "collnetchain", "collnetdirect")
PROTOCOLS = ("ll", "ll128", "simple")
_NO_ADAPTER = re.compile(
    r"=?(?:eth\d*|none)|\^mlx5?_?"
)  # as NCCL_IB_HCA, this selects no RDMA device

Allowed = tuple[frozenset[str], ...]  # for each of `FUNCTIONS`


def allowed(text: str, names: tuple[str, ...]) -> Allowed:
    """Reads a list such as `ring;allreduce:^tree`. Raises `ValueError` where NCCL refuses it."""
    every = frozenset(names)
    chosen = dict.fromkeys(FUNCTIONS, every)
    for index, entry in enumerate(filter(None, text.split(";"))):
        function, _, listed = entry.rpartition(":")
        if index and not function:
            raise ValueError("only its first entry may name no function")
        items = frozenset(filter(None, listed.removeprefix("^").split(",")))
        for words, known in (({function} - {""}, FUNCTIONS), (items, names)):
            if unknown := sorted(words.difference(known)):
                raise ValueError(f"{shown(unknown[0])} is none of {', '.join(known)}")
        items = every - items if listed.startswith("^") else items
        chosen |= dict.fromkeys([function] if function else FUNCTIONS, items)
    return tuple(chosen.values())


class NcclSettings(NamedTuple):
    mnnvl: bool = True  # NVLink between nodes
    imex: bool = False  # it has an IMEX channel of the host's, and so needs no ComputeDomain
    p2p: bool = True  # NVLink at all
    nvls: bool = True  # the switch's reduction
    verbs: bool = True  # InfiniBand and RoCE
    plugins: bool = True  # other networks but sockets, such as EFA
    collnet: bool = False  # the network's reduction
    algorithms: Allowed = allowed("", ALGORITHMS)
    protocols: Allowed = allowed("", PROTOCOLS)
    refusal: str = ""  # why NCCL would not start
    unknown: tuple[str, ...] = ()  # variables whose value is that of another, which is not known
    splits: bool = False  # nccl-tests runs in several groups at once

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "NcclSettings":
        unknown = tuple(name for name, text in variables.items() if "$" in text)

        def value(name: str) -> str:
            return "" if name in unknown else variables.get(name, "").strip().lower()

        lists, refusal = [], ""
        for name, names in (("NCCL_ALGO", ALGORITHMS), ("NCCL_PROTO", PROTOCOLS)):
            try:
                lists.append(allowed(value(name).replace("\\", ""), names))
            except ValueError as error:
                lists.append(allowed("", names))
                refusal = f"NCCL refuses {name}: {error}"
        sockets, channels = value("NCCL_NET") == "socket", value("NVIDIA_IMEX_CHANNELS")
        no_adapter = _NO_ADAPTER.fullmatch(value("NCCL_IB_HCA"))
        return cls(
            mnnvl="0" not in (value("NCCL_MNNVL_ENABLE"), value("NCCL_CUMEM_ENABLE")),
            imex=channels[:1].isdecimal() or channels == "all",
            p2p=value("NCCL_P2P_DISABLE") != "1" and value("NCCL_P2P_LEVEL") not in ("loc", "0"),
            nvls=value("NCCL_NVLS_ENABLE") != "0",
            verbs=value("NCCL_IB_DISABLE") != "1" and not (sockets or no_adapter),
            plugins=value("NCCL_NET_PLUGIN") != "none" and not sockets,
            collnet=value("NCCL_COLLNET_ENABLE") == "1",
            algorithms=lists[0],
            protocols=lists[1],
            refusal=refusal,
            unknown=unknown,
            splits=any(value(name) not in ("", "0", "0x0", "and 0x0") for name in _NOT_SIMULATED),
        )

    def takes(self, transport: str) -> bool:
        return self.plugins if transport == "efa" else self.verbs or transport == "tcp"

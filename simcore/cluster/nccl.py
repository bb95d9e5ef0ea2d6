"""What a job's environment tells NCCL about the paths that it may take."""

from collections.abc import Mapping
from typing import NamedTuple

VARIABLES = (
    *("NCCL_MNNVL_ENABLE", "NVIDIA_IMEX_CHANNELS", "NCCL_P2P_DISABLE", "NCCL_NVLS_ENABLE"),
    *("NCCL_IB_DISABLE", "NCCL_NET", "NCCL_ALGO", "NCCL_PROTO"),
)


class NcclSettings(NamedTuple):
    mnnvl: bool = True  # NVLink between nodes
    imex: bool = False  # it has an IMEX channel of the host's, and so needs no ComputeDomain
    p2p: bool = True  # NVLink at all
    nvls: bool = True  # the switch's reduction
    verbs: bool = True  # InfiniBand and RoCE
    plugins: bool = True  # other networks but sockets, such as EFA
    unheeded: tuple[str, ...] = ()  # variables that would count, and are not simulated

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "NcclSettings":
        def value(name: str) -> str:
            return variables.get(name, "").strip().lower()

        sockets, channels = value("NCCL_NET") == "socket", value("NVIDIA_IMEX_CHANNELS")
        return cls(
            mnnvl=value("NCCL_MNNVL_ENABLE") != "0",
            imex=channels[:1].isdecimal() or channels == "all",
            p2p=value("NCCL_P2P_DISABLE") != "1",
            nvls=value("NCCL_NVLS_ENABLE") != "0",
            verbs=value("NCCL_IB_DISABLE") != "1" and not sockets,
            plugins=not sockets,
            unheeded=tuple(name for name in ("NCCL_ALGO", "NCCL_PROTO") if value(name)),
        )

    def takes(self, transport: str) -> bool:
        return self.plugins if transport == "efa" else self.verbs or transport == "tcp"

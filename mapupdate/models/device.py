"""Which device runs the networks, and in what precision."""

import os
from dataclasses import dataclass
from functools import cache

import torch


@dataclass(frozen=True)
class Device:
    """A torch device and the fastest precision that its hardware has."""

    name: str
    dtype: torch.dtype
    has_int8: bool = False

    def __str__(self) -> str:
        return f"{self.name.upper()}, {'int8 and ' * self.has_int8}{str(self.dtype).removeprefix('torch.')}"


@cache
def best_device() -> Device:
    """CUDA, else MPS, else the CPU. `MAPUPDATE_DEVICE` and `MAPUPDATE_FLOAT32=1` overrule the choice."""
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    name = os.environ.get("MAPUPDATE_DEVICE") or found
    if os.environ.get("MAPUPDATE_FLOAT32"):
        return Device(name, torch.float32)
    if name.startswith("cuda"):
        return Device(
            name, torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        )
    # Emulated bfloat16 is slower than float32, so ask for the instructions.
    has = torch.cpu.get_capabilities() if name == "cpu" else {}
    has_int8 = torch.backends.mkldnn.is_available() and bool(has.get("avx2"))
    return Device(name, torch.bfloat16 if has.get("avx512_bf16") else torch.float32, has_int8)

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

    def __str__(self) -> str:
        return f"{self.name.upper()}, {str(self.dtype).removeprefix('torch.')}"


@cache
def best_device() -> Device:
    """CUDA, else MPS, else the CPU. `MAPUPDATE_DEVICE` and `MAPUPDATE_FLOAT32=1` overrule the choice."""
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    name = os.environ.get("MAPUPDATE_DEVICE") or found
    if name.startswith("cuda"):
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Emulated bfloat16 is slower than float32, so ask for the instructions themselves.
        has_bfloat16 = name == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    use_bfloat16 = has_bfloat16 and not os.environ.get("MAPUPDATE_FLOAT32")
    return Device(name, torch.bfloat16 if use_bfloat16 else torch.float32)

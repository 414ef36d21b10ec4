"""The training loop that every network shares: seeded, resumable, on any device."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from mapupdate.errors import InputError
from mapupdate.files import atomic_path
from mapupdate.models.device import best_device
from mapupdate.models.int8 import Ranges, measuring_ranges
from mapupdate.models.networks import place, save_network
from mapupdate.models.road_net import ResNetEncoder
from mapupdate.progress import Progress, silent
from mapupdate.training.muon import Muon

Batch = dict[str, Tensor]
_CHECKPOINT_EVERY_STEPS = 250
_CHECKPOINT_VERSION = 1
_RANGE_BATCHES = 4


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a run's outcome. It is stored with the weights."""

    steps: int
    batch_size: int = 12
    learning_rate: float = 2e-3
    seed: int = 0
    data: dict[str, Any] = field(default_factory=dict)


class _Optimisers:
    """Muon for hidden convolutions, since it needs fewer steps than Adam, and AdamW for the rest."""

    def __init__(self, network: nn.Module, dtype: torch.dtype) -> None:
        convs = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
        hidden = [conv.weight for conv in convs if conv.bias is None and conv.in_channels > 3]
        hidden_ids = {id(weight) for weight in hidden}
        self._all = [
            Muon(hidden, weight_decay=0.03, dtype=dtype),
            torch.optim.AdamW([p for p in network.parameters() if id(p) not in hidden_ids], weight_decay=0.0),
        ]

    def step(self, learning_rate: float) -> None:
        for optimiser in self._all:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"optimiser/{number}/{index}/{name}": value
            for number, optimiser in enumerate(self._all)
            for index, values in optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [optimiser.state_dict() for optimiser in self._all]
        for key, value in tensors.items():
            if key.startswith("optimiser/"):
                _, number, index, name = key.split("/")
                states[int(number)]["state"].setdefault(int(index), {})[name] = value
        for optimiser, state in zip(self._all, states, strict=True):
            optimiser.load_state_dict(state)


def _resume(checkpoint: Path, identity: str, network: nn.Module, optimisers: _Optimisers) -> int:
    if not checkpoint.exists():
        return 0
    with safe_open(checkpoint, "pt") as file:
        metadata = file.metadata()
    if metadata["identity"] != identity:
        raise InputError(
            f"{checkpoint}: belongs to an unfinished run with other settings ({metadata['identity']}). "
            "Repeat those settings, or train into another folder."
        )
    tensors = load_file(checkpoint)
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    optimisers.restore(tensors)
    return int(metadata["step"])


def fit(
    network: nn.Module,
    draw_example: Callable[[Generator], dict[str, NDArray]],
    loss_of: Callable[[nn.Module, Batch], Tensor],
    recipe: Recipe,
    out: Path,
    progress: Progress = silent,
) -> Path:
    """Train a network into the weights file `out`, going on from a checkpoint beside it if there is one."""
    device = best_device()
    network = place(network, device.name).train()
    # Float16 would need loss scaling, so a device without bfloat16 trains in float32.
    is_mixed = device.dtype == torch.bfloat16
    optimisers = _Optimisers(network, torch.bfloat16 if is_mixed else torch.float32)
    checkpoint = out.with_suffix(".checkpoint")
    identity = json.dumps({"format_version": _CHECKPOINT_VERSION, **asdict(recipe)})
    warmup_steps = min(100, recipe.steps / 10)

    def loss_at(step: int) -> Tensor:
        # Seeding by step makes a resumed run see the same examples as an unbroken one.
        rng = np.random.default_rng([recipe.seed, step])
        examples = [draw_example(rng) for _ in range(recipe.batch_size)]
        batch = {
            name: torch.from_numpy(np.stack([e[name] for e in examples])).to(device.name).permute(0, 3, 1, 2)
            for name in examples[0]
        }
        with torch.autocast(torch.device(device.name).type, torch.bfloat16, enabled=is_mixed):
            return loss_of(network, batch)

    recent_loss = None
    for step in range(_resume(checkpoint, identity, network, optimisers), recipe.steps):
        loss = loss_at(step)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        ramp = min(1.0, (step + 1) / warmup_steps, (recipe.steps - step) / (0.7 * recipe.steps))
        optimisers.step(recipe.learning_rate * ramp)

        recent_loss = loss.item() if recent_loss is None else 0.98 * recent_loss + 0.02 * loss.item()
        progress("Training", step + 1, recipe.steps, f"loss {recent_loss:.3f}")
        if (step + 1) % _CHECKPOINT_EVERY_STEPS == 0:
            state = network.state_dict() | optimisers.state()
            with atomic_path(checkpoint) as scratch:
                tensors = {name: value.contiguous().cpu() for name, value in state.items()}
                save_file(tensors, scratch, {"identity": identity, "step": str(step + 1)})
    ranges: Ranges = {}
    if isinstance(encoder := getattr(network.eval(), "encoder", None), ResNetEncoder):
        with torch.no_grad(), measuring_ranges(encoder) as ranges:
            for step in range(_RANGE_BATCHES):
                loss_at(step)
    save_network(network, out, asdict(recipe), ranges)
    checkpoint.unlink(missing_ok=True)
    return out

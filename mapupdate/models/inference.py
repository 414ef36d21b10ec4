"""Running the networks on windows of pixels."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from mapupdate.files import content_hash
from mapupdate.models.device import Device, best_device
from mapupdate.models.int8 import Int8Encoder
from mapupdate.models.layout import CELL_PX, DIRECTIONS, SPEED_BINS_MPH
from mapupdate.models.matcher_net import MatcherNet
from mapupdate.models.networks import fold_batch_norms, load_network, place
from mapupdate.models.road_net import RoadNet
from mapupdate.models.weights import read_metadata

_FAINTEST = 12
"""Confidences under this, of 255, are stored as zero, which makes tiles small."""

_loading = threading.Lock()
_accelerator = threading.Lock()


@lru_cache(maxsize=8)
def _prepared(path: Path, _content: str, device: Device) -> nn.Module:
    network, ranges = (
        fold_batch_norms(load_network(path)),
        json.loads(read_metadata(path).get("ranges", "{}")),
    )
    if device.has_int8 and ranges and isinstance(network, RoadNet | MatcherNet):
        network.add_module("encoder", Int8Encoder(network.encoder, ranges, device.dtype))
    return place(network, device.name, device.dtype).requires_grad_(False)


def _network(path: Path) -> nn.Module:
    with _loading:
        return _prepared(path, content_hash(path), best_device())


def _run_batches(run: Callable[[Tensor], list], windows: Sequence[NDArray]) -> Iterator:
    """Apply `run` to (height, width, channels) windows, in batches that halve when memory runs out."""
    device = best_device()
    for _, group in groupby(windows, key=np.shape):
        pending = [np.stack(list(group))]
        while pending:
            batch = pending.pop()
            pixels = torch.from_numpy(batch)
            pixels = pixels.pin_memory() if device.name.startswith("cuda") else pixels
            try:
                with nullcontext() if device.name == "cpu" else _accelerator, torch.inference_mode():
                    results = run(pixels.to(device.name, non_blocking=True).permute(0, 3, 1, 2))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                pending += np.array_split(batch, 2)[::-1]
            else:
                yield from results


def _to_bytes(logits: Tensor) -> NDArray:
    confidence = logits.float().sigmoid().mul_(255).round_()
    return (
        functional.threshold(confidence, _FAINTEST - 0.5, 0, inplace=True)
        .to(torch.uint8)
        .cpu()
        .contiguous()
        .numpy()
    )


def _complete(heads: dict[str, Tensor]) -> dict[str, Tensor]:
    """Stand-ins for the heads that the papers' networks lack: they say nothing is there."""
    if "road" not in heads:
        peak = heads["directions"].amax(1, keepdim=True)
        heads["road"] = functional.interpolate(peak, scale_factor=float(CELL_PX), mode="bilinear")
    at_pixels = heads["road"]
    at_cells = at_pixels[..., ::CELL_PX, ::CELL_PX]
    wanted = {
        "directions": (at_cells, DIRECTIONS),
        "speed": (at_cells, len(SPEED_BINS_MPH)),
        "building": (at_pixels, 2),
    }
    for name, (like, channels) in wanted.items():
        if name not in heads:
            heads[name] = torch.full_like(like, -20).expand(-1, channels, -1, -1)
    return heads


def road_confidences(
    weights: Path, windows: Sequence[NDArray], margin_px: int = 0
) -> list[dict[str, NDArray]]:
    """The road network's answers for RGB windows, less their margins, as 0-255.

    `road`, `building` and `core` are images. Few cells hold a road, so `directions` and `speed` are
    tables: `rows` gives each cell's row, and row 0 is all zero.
    """
    network = _network(weights)

    def inner(logits: Tensor, margin: int) -> Tensor:
        return logits[:, margin : logits.shape[1] - margin, margin : logits.shape[2] - margin]

    def unpack(heads: dict[str, Tensor]) -> dict[str, NDArray]:
        road, (building, core) = (_to_bytes(inner(heads[name], margin_px)) for name in ("road", "building"))
        per_cell = {
            name: inner(heads[name], margin_px // CELL_PX).permute(1, 2, 0)
            for name in ("directions", "speed")
        }
        on_road = (per_cell["directions"].amax(2) > -2.5).cpu().numpy() | (road[0, ::CELL_PX, ::CELL_PX] > 25)
        rows = (np.cumsum(on_road).reshape(on_road.shape) * on_road).astype(np.int32)
        cells = tuple(torch.from_numpy(index) for index in np.nonzero(on_road))
        tables = {
            name: np.pad(_to_bytes(logits[cells]), ((1, 0), (0, 0))) for name, logits in per_cell.items()
        }
        return {"road": road[0], "building": building, "core": core, "rows": rows, **tables}

    def run(pixels: Tensor) -> list:
        heads = _complete(network(pixels))
        return [
            unpack({name: logits[index] for name, logits in heads.items()}) for index in range(len(pixels))
        ]

    return list(_run_batches(run, windows))


def mismatch_probabilities(weights: Path, pairs: Sequence[NDArray]) -> list[NDArray]:
    """The classifier's answers, 0-1 for each 8 px cell, for (height, width, 7) masked pairs."""
    network = _network(weights)
    return list(
        _run_batches(lambda pixels: list(network(pixels)[:, 0].float().sigmoid().cpu().numpy()), pairs)
    )


def encoder_features(weights: Path, windows: Sequence[NDArray]) -> list[NDArray]:
    """The road network's (channels, height / 8, width / 8) feature maps for RGB windows."""
    encoder = _network(weights).get_submodule("encoder")
    return list(_run_batches(lambda pixels: list(encoder(pixels)[1].float().cpu().numpy()), windows))

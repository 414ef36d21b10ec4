"""Training the road network: each crop teaches the heads that its data set has labels for."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from mapupdate.geo.grid import GSD_M
from mapupdate.models.layout import BLANK, CELL_PX, DIRECTIONS, SPEED_BINS_MPH
from mapupdate.models.networks import ARCHITECTURES, load_network
from mapupdate.progress import Progress, silent
from mapupdate.sources.looks import simulate_optics
from mapupdate.training.augment import outside, random_view, relight, repave, warp
from mapupdate.training.labels import BUILDING_CORE, UNKNOWN, LabelledImage
from mapupdate.training.loop import Batch, Recipe, fit

CROP_PX = 192
_IMAGENET_WEIGHTS = {"compact": "timm/resnet18.a1_in1k", "resnet34-unet": "timm/resnet34.a1_in1k"}
_CELL_CENTRES = np.dstack(np.meshgrid(*[np.arange(0, CROP_PX, CELL_PX) + (CELL_PX - 1) / 2] * 2)).reshape(
    -1, 2
)

Mixture = Sequence[tuple[float, Sequence[LabelledImage]]]
"""Data sets, each with its share of the crops."""


def _chances(mixture: Mixture, weight_of: Callable[[LabelledImage], float]) -> NDArray:
    weights = [np.array([weight_of(image) for image in images]) for _, images in mixture]
    chances = np.concatenate([share * w / w.sum() for (share, _), w in zip(mixture, weights, strict=True)])
    return chances / chances.sum()


class CropSampler:
    """Draws augmented crops and their targets from a mixture of data sets."""

    def __init__(self, mixture: Mixture) -> None:
        self._images = [image for _, images in mixture for image in images]
        self._by_area = _chances(mixture, lambda image: image.rgb.size * image.gsd_m**2)
        self._by_content = _chances(mixture, lambda image: len(image.built_xy) + 1.0)

    def __call__(self, rng: Generator) -> dict[str, NDArray]:
        # Most land holds nothing to learn, so most crops are centred near a road or a building.
        anywhere = rng.random() < 0.15
        image = self._images[rng.choice(len(self._images), p=self._by_area if anywhere else self._by_content)]
        extent = np.array(image.rgb.shape[1::-1])
        inset = np.minimum(extent / 2.2, 0.35 * CROP_PX * GSD_M / image.gsd_m)
        centre = rng.uniform(inset, extent - inset)
        if not anywhere and len(image.built_xy):
            centre = np.clip(rng.choice(image.built_xy) + rng.uniform(-50, 50, 2), inset, extent - inset)
        scale = np.exp(rng.uniform(np.log(0.72), np.log(1.25))) * GSD_M / image.gsd_m
        view = random_view(rng, centre, CROP_PX, scale)
        rgb, layers = warp(image.rgb, view, CROP_PX), warp(image.layers, view, CROP_PX, fill=UNKNOWN)

        for layer in (0, 1):
            if rng.random() < 0.2 and (layers[..., layer] > UNKNOWN).any():
                rgb = repave(rng, rgb, layers[..., layer] > UNKNOWN)
        if image.looks:
            rgb = simulate_optics(rgb, image.looks[int(rng.integers(len(image.looks)))], scale * image.gsd_m)
        if rng.random() < 0.75:
            rgb = relight(rng, rgb, invert_share=0.06)
        rgb[outside(image.rgb.shape, view, CROP_PX)] = BLANK

        directions = np.zeros((len(_CELL_CENTRES), DIRECTIONS), np.float32)
        if image.walks is not None:
            positions = _CELL_CENTRES @ view[:, :2].T + view[:, 2] + 0.5
            directions = image.walks.targets(positions, np.linalg.inv(view[:, :2]))
        cells = CROP_PX // CELL_PX
        return {"rgb": rgb, "layers": layers, "directions": directions.reshape(cells, cells, DIRECTIONS)}


def _masked_mean(values: Tensor, known: Tensor) -> Tensor:
    return (values.mean(1, keepdim=True) * known).sum() / known.sum().clamp(min=1)


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, target, reduction="none")


def _dice(logits: Tensor, target: Tensor, known: Tensor) -> Tensor:
    predicted, target = logits.sigmoid() * known, target * known
    return 1 - (2 * (predicted * target).sum() + 1) / (predicted.square().sum() + target.square().sum() + 1)


def _mask_loss(logits: Tensor, target: Tensor, known: Tensor) -> Tensor:
    return _masked_mean(_cross_entropy(logits, target), known) + _dice(logits, target, known)


def speed_channels(speed_mph: Tensor) -> Tensor:
    """Share a speed between the two nearest bins, so that 30 mph is not rounded to 25."""
    bins = torch.tensor(SPEED_BINS_MPH, dtype=torch.float32, device=speed_mph.device)[:, None, None]
    return (1 - (speed_mph.clamp(bins[0], bins[-1]) - bins).abs() / (bins[1] - bins[0])).clamp(min=0)


def road_loss(network: nn.Module, batch: Batch) -> Tensor:
    """The summed loss of the heads that the network has, over labelled pixels only."""
    logits = {name: head.float() for name, head in network(batch["rgb"]).items()}
    road, building, speed = batch["layers"].contiguous().float().split(1, dim=1)
    at_cells = np.s_[..., CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX]
    losses = []
    if "directions" in logits:
        errors = _cross_entropy(logits["directions"], batch["directions"])
        losses.append(12 * _masked_mean(errors, road[at_cells] != UNKNOWN))
    if "road" in logits:
        losses.append(_mask_loss(logits["road"], (road > UNKNOWN).float(), road != UNKNOWN))
    if "building" in logits:
        target = torch.cat([building > UNKNOWN, building == BUILDING_CORE], dim=1).float()
        losses.append(0.6 * _mask_loss(logits["building"], target, building != UNKNOWN))
    if "speed" in logits:
        target, known = speed_channels(speed[at_cells]), speed[at_cells] != UNKNOWN
        focal = (logits["speed"].sigmoid() - target).square() * _cross_entropy(logits["speed"], target)
        losses.append(
            0.5 * (0.75 * _masked_mean(focal, known) + 0.25 * _dice(logits["speed"], target, known))
        )
    return torch.stack(losses).sum()


def new_network(architecture: str, *, imagenet: bool = True) -> nn.Module:
    """An untrained network whose encoder, if it is a ResNet, starts from ImageNet weights."""
    network = ARCHITECTURES[architecture]()
    if imagenet and architecture in _IMAGENET_WEIGHTS:
        from huggingface_hub import hf_hub_download

        published = load_file(hf_hub_download(_IMAGENET_WEIGHTS[architecture], "model.safetensors"))
        encoder = network.get_submodule("encoder")
        encoder.load_state_dict({name: published[name] for name in encoder.state_dict()})
    return network


def train_roads(
    mixture: Mixture,
    recipe: Recipe,
    out: Path,
    *,
    start: Path | None = None,
    architecture: str = "compact",
    imagenet: bool = True,
    progress: Progress = silent,
) -> Path:
    """Train the weights in `start` further, or a new network of the given architecture."""
    torch.manual_seed(recipe.seed)
    network = load_network(start) if start else new_network(architecture, imagenet=imagenet)
    return fit(network, CropSampler(mixture), road_loss, recipe, out, progress)

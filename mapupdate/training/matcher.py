"""Training and checking the matching classifier."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mapupdate.models.inference import mismatch_probabilities
from mapupdate.models.matcher_net import MatcherNet
from mapupdate.models.networks import load_network
from mapupdate.progress import Progress, silent
from mapupdate.training.loop import Batch, Recipe, fit
from mapupdate.training.pairs import PairSampler, Site


def matcher_loss(network: nn.Module, batch: Batch) -> Tensor:
    """Cross-entropy over the mask only."""
    label, in_mask = batch["label"].split(1, dim=1)
    logits = network(batch["pair"]).float()
    total = functional.binary_cross_entropy_with_logits(logits, label, in_mask, reduction="sum")
    return total / in_mask.sum().clamp(min=1)


def train_matcher(
    sites: Sequence[Site], recipe: Recipe, out: Path, *, start: Path, progress: Progress = silent
) -> Path:
    """Train further a classifier in `start`, or a new one on the first stages of a road network in `start`."""
    torch.manual_seed(recipe.seed)
    network = load_network(start)
    if not isinstance(network, MatcherNet):
        trained = network.get_submodule("encoder").state_dict()
        network = MatcherNet()
        network.encoder.load_state_dict({name: trained[name] for name in network.encoder.state_dict()})
    return fit(network, PairSampler(sites), matcher_loss, recipe, out, progress)


def matcher_auc(weights: Path, sites: Sequence[Site], *, pairs: int = 2000, plain: bool = True) -> float:
    """The chance that a mismatched pair from these sites scores above a matching one."""
    sampler, rng = PairSampler(sites, plain=plain), np.random.default_rng(0)
    scores: dict[bool, list[float]] = {True: [], False: []}
    for _ in range(pairs):
        example = sampler(rng)
        label, in_mask = np.moveaxis(example["label"], -1, 0)
        if in_mask.any() and np.ptp(label) == 0:
            (heatmap,) = mismatch_probabilities(weights, [example["pair"]])
            scores[bool(label.any())].append(np.average(heatmap, weights=in_mask))
    return float((np.sign(np.subtract.outer(scores[True], scores[False])).mean() + 1) / 2)

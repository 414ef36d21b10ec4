"""Networks to and from safetensors files."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from mapupdate.errors import InputError
from mapupdate.files import atomic_path
from mapupdate.models.matcher_net import MatcherNet
from mapupdate.models.paper_nets import MaidNet, ResNet34UNet
from mapupdate.models.road_net import RoadNet
from mapupdate.models.weights import FORMAT_VERSION, read_metadata

ARCHITECTURES: dict[str, type[nn.Module]] = {
    "compact": RoadNet,
    "resnet34-unet": ResNet34UNet,
    "maid": MaidNet,
    "matcher": MatcherNet,
}


def save_network(network: nn.Module, path: Path, recipe: dict[str, Any], ranges: dict[str, float]) -> None:
    """Store a network in half precision, with the settings that trained it and its ranges for int8."""
    architecture = next(name for name, kind in ARCHITECTURES.items() if isinstance(network, kind))
    tensors = {
        name: (value.half() if value.dim() > 1 else value).contiguous().cpu()
        for name, value in network.state_dict().items()
    }
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "architecture": architecture,
        "recipe": json.dumps(recipe),
        "ranges": json.dumps(ranges),
    }
    with atomic_path(path) as scratch:
        save_file(tensors, scratch, metadata)
        scratch.chmod(0o644)


def load_network(path: Path) -> nn.Module:
    """The network in a weights file, in float32 on the CPU."""
    architecture = read_metadata(path)["architecture"]
    try:
        network = ARCHITECTURES[architecture]()
        network.load_state_dict(load_file(path))
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{path}: its tensors do not fit a {architecture} network. Train it again."
        ) from error
    return network


def fold_batch_norms(network: nn.Module) -> nn.Module:
    """Merge each batch norm into the convolution before it, in place. Only for inference."""
    for parent in list(network.eval().modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                parent.add_module(conv_name, fuse_conv_bn_eval(conv, norm))
                parent.add_module(norm_name, nn.Identity())
    return network


def place(network: nn.Module, device: str, dtype: torch.dtype = torch.float32) -> nn.Module:
    """Move a network to a device in the channels-last layout, which convolutions run fastest in."""
    return network.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

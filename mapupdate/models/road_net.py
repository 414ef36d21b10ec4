"""The compact network: one pass over an image gives directions, centre lines, speeds and buildings."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mapupdate.models.layout import BLANK, CELL_PX, DIRECTIONS, SPEED_BINS_MPH

PIXEL_SPREAD = 58

Heads = dict[str, Tensor]
"""Logits by name. `directions` and `speed` have one value a cell, `road` and `building` one a pixel."""


def normalise(pixels: Tensor, dtype: torch.dtype) -> Tensor:
    """Scale 0-255 pixels so that no-data grey is zero, like the convolutions' padding."""
    return pixels.to(dtype).sub(BLANK).div_(PIXEL_SPREAD)


def conv_block(inputs: int, outputs: int, size: int = 3, *, stride: int = 1, dilation: int = 1) -> nn.Module:
    """Convolution, batch norm and ReLU."""
    conv = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ResidualBlock(nn.Module):
    """ResNet's basic block, with the attribute names of the published ImageNet weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return y.add_(self.downsample(x)).relu_()


class ResNetEncoder(nn.Module):
    """The first stages of a ResNet, with `depths` blocks in each."""

    def __init__(self, depths: tuple[int, ...]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.stage_names = [f"layer{stage + 1}" for stage in range(len(depths))]
        for stage, depth in enumerate(depths):
            width = 64 << stage
            blocks = [ResidualBlock(width if block else max(64, width // 2), width) for block in range(depth)]
            self.add_module(self.stage_names[stage], nn.Sequential(*blocks))

    def blocks(self) -> list[tuple[str, nn.Module]]:
        """The residual blocks in order, with their names."""
        return [(name, module) for name, module in self.named_modules() if isinstance(module, ResidualBlock)]

    def stem(self, pixels: Tensor) -> Tensor:
        """Features at stride 2."""
        return self.bn1(self.conv1(normalise(pixels, self.conv1.weight.dtype))).relu_()

    def stages(self, stem: Tensor) -> list[Tensor]:
        """Features at strides 4, 8 and so on."""
        features = [max_pool(stem)]
        for name in self.stage_names:
            features.append(self.get_submodule(name)(features[-1]))
        return features[1:]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.stages(self.stem(pixels))


def max_pool(x: Tensor) -> Tensor:
    """ResNet's 3x3 pooling. Torch's own also finds the indices that only training needs, at several times the cost."""
    if x.requires_grad:
        return functional.max_pool2d(x, 3, 2, 1)
    rows = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
    rows[:, :, 1:].clamp_(min=x[:, :, 1:-1:2])
    pooled = torch.maximum(rows[..., ::2], rows[..., 1::2])
    pooled[..., 1:].clamp_(min=rows[..., 1:-1:2])
    return pooled


def doubled(x: Tensor) -> Tensor:
    """Features at twice the resolution."""
    return functional.interpolate(x, scale_factor=2.0)


class RoadNet(nn.Module):
    """ResNet-18 up to stride 16, dilated context, and a top-down decoder to stride 4."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = ResNetEncoder((2, 2, 2))
        self.narrow = conv_block(256, 128, 1)
        self.context = nn.ModuleList(conv_block(128, 128, dilation=dilation) for dilation in (2, 4))
        self.from16 = conv_block(128, 64, 1)
        self.from8 = conv_block(128, 64, 1)
        self.from4 = conv_block(64, 64, 1)
        self.mix8 = conv_block(64, 64)
        self.mix4 = conv_block(64, 96)
        widths = {
            "directions": DIRECTIONS,
            "speed": len(SPEED_BINS_MPH),
            "road": CELL_PX**2,
            "building": 2 * CELL_PX**2,  # footprint, and its core, which parts touching houses
        }
        self.heads = nn.ModuleDict({name: nn.Conv2d(96, width, 1) for name, width in widths.items()})
        for name, bias in self.heads.named_parameters():
            if name.endswith("bias"):
                nn.init.constant_(bias, -3.0)

    def forward(self, pixels: Tensor) -> Heads:
        at4, at8, at16 = self.encoder(pixels)
        x = self.narrow(at16)
        for block in self.context:
            x = x + block(x)
        x = self.mix8(doubled(self.from16(x)) + self.from8(at8))
        x = self.mix4(doubled(x) + self.from4(at4))
        logits = {name: head(x) for name, head in self.heads.items()}
        return logits | {
            name: functional.pixel_shuffle(logits[name], CELL_PX) for name in ("road", "building")
        }

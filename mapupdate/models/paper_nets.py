"""The two papers' own networks at their published size, for training and as speed baselines."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mapupdate.models.layout import CELL_PX, DIRECTIONS, SPEED_BINS_MPH
from mapupdate.models.road_net import Heads, ResNetEncoder, conv_block, doubled, normalise


def _plain_block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU(inplace=True))


def _transposed_block(inputs: int, outputs: int) -> nn.Module:
    conv = nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, output_padding=1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class MaidNet(nn.Module):
    """MAiD's 15-layer direction network."""

    def __init__(self) -> None:
        super().__init__()
        widths = [128, 128, 256, 256, *[512] * 7]
        strides = [2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 1]
        later = [conv_block(widths[n - 1], widths[n], stride=strides[n]) for n in range(1, len(widths))]
        self.down = nn.ModuleList([_plain_block(3, widths[0], strides[0]), *later])
        self.up = nn.ModuleList(_transposed_block(*pair) for pair in [(512, 512), (1024, 512), (1024, 256)])
        self.mix = conv_block(512, 256)
        self.head = nn.Conv2d(256, DIRECTIONS, 3, padding=1)

    def forward(self, pixels: Tensor) -> Heads:
        x = normalise(pixels, self.head.weight.dtype)
        features = []
        for layer in self.down:
            x = layer(x)
            features.append(x)
        for layer, skip in zip(self.up, (features[7], features[5], features[3]), strict=True):
            x = torch.cat([layer(x), skip], dim=1)
        return {"directions": self.head(self.mix(x))}


class ResNet34UNet(nn.Module):
    """CRESIv2's segmentation network: seven speed channels and their union."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = ResNetEncoder((3, 4, 6, 3))
        stages = [(512, 256), (256, 128), (128, 64), (64, 64)]
        self.up = nn.ModuleList(_plain_block(inputs, outputs) for inputs, outputs in stages)
        self.join = nn.ModuleList(_plain_block(2 * outputs, outputs) for _, outputs in stages)
        self.head = nn.Sequential(_plain_block(64, 32), nn.Conv2d(32, len(SPEED_BINS_MPH) + 1, 3, padding=1))

    def forward(self, pixels: Tensor) -> Heads:
        stem = self.encoder.stem(pixels)
        *skips, x = stem, *self.encoder.stages(stem)
        for up, join, skip in zip(self.up, self.join, reversed(skips), strict=True):
            x = join(torch.cat([up(doubled(x)), skip], dim=1))
        logits = self.head(doubled(x))
        return {"speed": functional.avg_pool2d(logits[:, :-1], CELL_PX), "road": logits[:, -1:]}

"""The ResNet encoder in 8-bit integers, which x86 CPUs run twice as fast as their fastest floats."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from mapupdate.models.layout import BLANK
from mapupdate.models.road_net import PIXEL_SPREAD, ResNetEncoder, max_pool

Ranges = dict[str, float]
"""How large each of the encoder's activations gets, by the name of the module that makes it."""

_CLIPPED_SHARE = 2e-6
_LARGEST_WEIGHT = 64
"""Without VNNI, pairs of products are summed in 16 bits, which larger weights would overflow."""


@contextmanager
def measuring_ranges(encoder: ResNetEncoder) -> Iterator[Ranges]:
    """Record the encoder's ranges over the batches that pass through it."""
    seen: dict[str, list[float]] = {}

    def recorder(name: str) -> Callable[..., None]:
        def record(_module: nn.Module, _inputs: object, output: Tensor) -> None:
            values = (output.abs() if name.endswith("downsample") else output).float().flatten()
            seen.setdefault(name, []).append(
                float(values.topk(1 + int(_CLIPPED_SHARE * len(values))).values[-1])
            )

        return record

    blocks = [name for name, _ in encoder.blocks()]
    names = ["bn1", *blocks, *(f"{block}.{part}" for block in blocks for part in ("bn1", "downsample"))]
    hooks = [encoder.get_submodule(name).register_forward_hook(recorder(name)) for name in names]
    ranges: Ranges = {}
    try:
        yield ranges
    finally:
        for hook in hooks:
            hook.remove()
    ranges.update({name: max(1e-3, *peaks) for name, peaks in seen.items()})


class _Conv:
    """A convolution from bytes to bytes. A byte stands for `(byte - zero) * scale`."""

    def __init__(self, conv: nn.Conv2d, scale: float, zero: int = 0) -> None:
        weight = conv.weight.detach().float().contiguous()
        weight_scales = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / _LARGEST_WEIGHT
        rounded = (weight / weight_scales[:, None, None, None]).round().to(torch.int8)
        self._geometry = list(conv.stride), list(conv.padding), list(conv.dilation), 1
        packed = torch.ops.onednn.qconv_prepack(rounded, weight_scales, scale, zero, *self._geometry, None)
        self._operands = scale, zero, packed, weight_scales, torch.zeros(len(weight), dtype=torch.int64)
        self._bias = None if conv.bias is None else conv.bias.detach().float()

    def __call__(self, x: Tensor, scale: float, zero: int = 0, activation: str = "relu") -> Tensor:
        arguments: tuple = *self._operands, self._bias, *self._geometry, scale, zero, None, activation, [], ""
        return torch.ops.onednn.qconv_pointwise(x, *arguments)

    def added_to(
        self, shortcut: Tensor, shortcut_scale: float, shortcut_zero: int, x: Tensor, scale: float
    ) -> Tensor:
        """ReLU of the convolution plus a shortcut, which is overwritten."""
        output: tuple = scale, 0, None, shortcut_scale, shortcut_zero, "sum", 1.0, "relu", [], ""
        return torch.ops.onednn.qconv2d_pointwise.binary(
            x, *self._operands, shortcut, self._bias, *self._geometry, *output
        )


class _Block:
    def __init__(self, block: nn.Module, name: str, input_scale: float, ranges: Ranges) -> None:
        convs = {part: conv for part, conv in block.named_modules() if isinstance(conv, nn.Conv2d)}
        self.scale, self._middle_scale = ranges[name] / 255, ranges[f"{name}.bn1"] / 255
        self._first, self._second = (
            _Conv(convs["conv1"], input_scale),
            _Conv(convs["conv2"], self._middle_scale),
        )
        self._downsample = _Conv(convs["downsample.0"], input_scale) if "downsample.0" in convs else None
        self._shortcut = (ranges[f"{name}.downsample"] / 127, 128) if self._downsample else (input_scale, 0)

    def __call__(self, x: Tensor) -> Tensor:
        middle = self._first(x, self._middle_scale)
        shortcut = self._downsample(x, *self._shortcut, "none") if self._downsample else x
        return self._second.added_to(shortcut, *self._shortcut, middle, self.scale)


class Int8Encoder(nn.Module):
    """Stands in for a `ResNetEncoder` whose batch norms have been folded, and gives features in `dtype`."""

    def __init__(self, encoder: ResNetEncoder, ranges: Ranges, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype, self._stem_scale = dtype, ranges["bn1"] / 255
        self._stem = _Conv(encoder.conv1, 1 / PIXEL_SPREAD, BLANK)
        self._stages: dict[str, list[_Block]] = {}
        scale = self._stem_scale
        for name, block in encoder.blocks():
            self._stages.setdefault(name.partition(".")[0], []).append(
                step := _Block(block, name, scale, ranges)
            )
            scale = step.scale

    def forward(self, pixels: Tensor) -> list[Tensor]:
        x, features = max_pool(self._stem(pixels, self._stem_scale)), []
        for blocks in self._stages.values():
            for block in blocks:
                x = block(x)
            features.append(x.to(self._dtype).mul_(blocks[-1].scale))
        return features

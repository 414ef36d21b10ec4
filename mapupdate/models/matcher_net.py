"""The matching classifier: do two masked images show the same place?"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mapupdate.models.layout import BLANK
from mapupdate.models.road_net import ResNetEncoder, conv_block

MATCHER_CELL_PX = 8
_REACH_CELLS = 1


def _local_correlation(old: Tensor, new: Tensor) -> Tensor:
    """Cosine similarity of each new cell with the old cells around it, which forgives small shifts."""
    height, width = new.shape[-2:]
    old = functional.pad(functional.normalize(old, dim=1, eps=1e-3), [_REACH_CELLS] * 4)
    new = functional.normalize(new, dim=1, eps=1e-3)
    offsets = range(2 * _REACH_CELLS + 1)
    return torch.stack(
        [(old[..., dy : dy + height, dx : dx + width] * new).sum(1) for dy in offsets for dx in offsets],
        dim=1,
    )


class MatcherNet(nn.Module):
    """Seven channels in (old RGB, new RGB, mask), a logit of mismatch out for each 8 px cell."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = ResNetEncoder((2, 2))
        self.compare = nn.Sequential(
            conv_block(2 * 128 + (2 * _REACH_CELLS + 1) ** 2 + 1, 96, 1),
            conv_block(96, 64),
            conv_block(64, 64, dilation=2),
            nn.Conv2d(64, 1, 3, padding=1),
        )

    def forward(self, pair: Tensor) -> Tensor:
        mask = pair[:, 6:] > 0
        both = torch.cat([torch.where(mask, pair[:, :3], BLANK), torch.where(mask, pair[:, 3:6], BLANK)])
        old, new = self.encoder(both.contiguous(memory_format=torch.channels_last))[-1].chunk(2)
        covered = functional.avg_pool2d(mask.to(new.dtype), MATCHER_CELL_PX)
        evidence = [(old - new).abs(), old * new, _local_correlation(old, new).to(new.dtype), covered]
        return self.compare(torch.cat(evidence, dim=1).contiguous(memory_format=torch.channels_last))

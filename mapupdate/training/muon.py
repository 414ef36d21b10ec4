"""The Muon optimiser for convolution kernels, in a precision that the device is fast at.

Torch's own always works in bfloat16, which a CPU without those instructions emulates at seconds a step.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_ADAMW_STEP_RMS = 0.2


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near one."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised, and scaled so that AdamW's learning rate suits it."""

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(kernels, {"lr": 1e-3, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is not None:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
                update = _orthogonalised(ahead.flatten(1).to(self._dtype))
                size = group["lr"] * _ADAMW_STEP_RMS * max(update.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.reshape_as(kernel), alpha=size
                )

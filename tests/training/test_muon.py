import pytest
import torch

from mapupdate.training.muon import Muon


@pytest.mark.parametrize("shape", [(8, 4, 3, 3), (16, 4, 1, 1)])
def test_steps_agree_with_torchs_muon_on_the_flattened_kernel(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    kernel, matrix = start.contiguous(memory_format=torch.channels_last).clone(), start.flatten(1).clone()
    ours = Muon([kernel], weight_decay=0.03, dtype=torch.float32)
    theirs = torch.optim.Muon([matrix], lr=1e-3, weight_decay=0.03, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        kernel.grad = torch.randn(shape)
        matrix.grad = kernel.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    moved = (matrix - start.flatten(1)).norm()
    assert (kernel.flatten(1) - matrix).norm() < 0.05 * moved

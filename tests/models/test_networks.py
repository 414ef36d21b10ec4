import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from mapupdate import InputError
from mapupdate.models import inference
from mapupdate.models.confidences import read_blanked
from mapupdate.models.networks import fold_batch_norms, load_network
from mapupdate.models.weights import SHIPPED_DIR, Weights


def test_shipped_weights_stay_under_20_mb():
    assert 0 < sum(path.stat().st_size for path in SHIPPED_DIR.iterdir()) <= 20e6


def test_tiles_meet_without_seams(town, town_detector):
    rgb, _ = read_blanked(town.new, town.grid.window(256, 768, 512, 512))
    (whole,) = inference.road_confidences(Weights().roads, [rgb])
    tiled = town_detector.evidence.new.read("road", 256, 768, 512, 512)
    at_seam = np.s_[64:-64, 248:264]
    assert (whole["road"][at_seam] > 128).sum() > 50
    assert ((whole["road"] > 100) != (tiled > 100))[at_seam].mean() < 0.005


def test_folding_batch_norms_changes_nothing(town):
    pixels = torch.from_numpy(town.new.read(town.grid.window(100, 900, 128, 128))[0]).permute(2, 0, 1)[None]
    network = load_network(Weights().roads).eval()
    with torch.inference_mode():
        before = network(pixels)["road"]
    with torch.no_grad():
        torch.testing.assert_close(fold_batch_norms(network)(pixels)["road"], before, atol=1e-2, rtol=1e-3)


def test_the_devices_own_precision_finds_the_roads_that_float32_finds(town):
    rgb, _ = read_blanked(town.new, town.grid.window(256, 768, 512, 512))
    with torch.inference_mode():
        exact = load_network(Weights().roads).eval()(torch.from_numpy(rgb).permute(2, 0, 1)[None])["road"]
    (fast,) = inference.road_confidences(Weights().roads, [rgb])
    in_exact, in_fast = exact[0, 0].numpy() > 0, fast["road"] > 127
    assert (in_exact & in_fast).sum() > 0.95 * (in_exact | in_fast).sum()


def test_a_batch_halves_until_it_fits():
    def run(pixels):
        if len(pixels) > 2:
            raise torch.OutOfMemoryError
        return pixels[:, 0, 0, 0].tolist()

    windows = [np.full((4, 4, 3), number, np.uint8) for number in range(7)]
    assert list(inference._run_batches(run, windows)) == list(range(7))


@pytest.mark.parametrize("metadata", [None, {"architecture": "compact", "format_version": "2"}])
def test_foreign_or_newer_weights_are_refused(tmp_path, metadata):
    save_file({"x": np.zeros(1)}, tmp_path / "roads.safetensors", metadata)
    with pytest.raises(InputError, match="not mapupdate weights"):
        Weights.open(tmp_path)

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from scipy import ndimage

from mapupdate import Detector, InputError, Scene, adapt, detect
from mapupdate.geo.lines import as_lines
from mapupdate.models.layout import SPEED_BINS_MPH
from mapupdate.models.road_net import RoadNet
from mapupdate.models.weights import Weights
from mapupdate.scoring.results import score
from mapupdate.training import loop, real_data
from mapupdate.training.directions import RoadWalks
from mapupdate.training.labels import BUILDING_CORE, UNKNOWN, building_layer_of_polygons
from mapupdate.training.loop import Recipe
from mapupdate.training.matcher import matcher_auc
from mapupdate.training.mixtures import Sources, load_mixture, naip_pair_sites
from mapupdate.training.roads import road_loss, speed_channels, train_roads


class StoppedError(Exception):
    pass


@pytest.fixture(scope="module")
def mixture():
    return load_mixture({"towns": 1}, Sources(towns=1))


def peaks(rose):
    return set(np.flatnonzero(rose == 1))


@given(st.integers(0, 63))
def test_direction_targets_turn_with_the_crop(bucket):
    walks = RoadWalks(as_lines(shapely.LineString([(0, 50), (100, 50)])), 1.0)
    angle = bucket * np.pi / 32
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    on_road, far_off = walks.targets(np.array([[50.0, 50], [50, 70]]), turn)
    assert peaks(on_road) == {bucket, (bucket + 32) % 64}
    assert not far_off.any()


def test_a_junction_points_down_every_branch_and_a_dead_end_only_back():
    tee = as_lines(
        [shapely.LineString([(0, 50), (50, 50), (100, 50)]), shapely.LineString([(50, 50), (50, 100)])]
    )
    junction, end = RoadWalks(tee, 1.0).targets(np.array([[50.0, 50], [50, 100]]), np.eye(2))
    assert (peaks(junction), peaks(end)) == ({0, 16, 32}, {48})


@given(st.floats(5, 65))
def test_speed_channels_give_the_speed_back(mph):
    assert speed_channels(torch.tensor([[[[mph]]]])).ravel().numpy() @ SPEED_BINS_MPH == pytest.approx(
        mph, abs=1e-3
    )


def test_touching_houses_get_separate_cores():
    layer = building_layer_of_polygons((40, 40), shapely.box([5, 20], 5, [20, 35], 25), 1.0)
    assert ndimage.label(layer == BUILDING_CORE)[1] == 2


def test_unknown_pixels_teach_nothing():
    batch = {"rgb": torch.rand(2, 3, 64, 64) * 255, "layers": torch.full((2, 3, 64, 64), UNKNOWN)}
    assert road_loss(RoadNet(), batch | {"directions": torch.zeros(2, 64, 16, 16)}) == 0


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(mixture, tmp_path, monkeypatch):
    def stop(stage, done, total, remark=""):
        if done == 3:
            raise StoppedError

    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_STEPS", 2)
    recipe, start, broken = Recipe(4, batch_size=2), Weights().roads, tmp_path / "b/roads.safetensors"
    unbroken = load_file(train_roads(mixture, recipe, tmp_path / "a/roads.safetensors", start=start))
    with pytest.raises(StoppedError):
        train_roads(mixture, recipe, broken, start=start, progress=stop)
    with pytest.raises(InputError, match="other settings"):
        train_roads(mixture, Recipe(5), broken, start=start)
    seen = []
    train_roads(mixture, recipe, broken, start=start, progress=lambda stage, done, *_: seen.append(done))
    assert seen == [3, 4]
    torch.testing.assert_close(load_file(broken), unbroken, atol=0, rtol=0)
    assert not torch.equal(unbroken["mix4.0.weight"], load_file(start)["mix4.0.weight"])


@pytest.mark.parametrize("architecture", ["maid", "resnet34-unet"])
def test_the_papers_networks_train_and_run(mixture, small_town, tmp_path, architecture):
    train_roads(
        mixture,
        Recipe(1, batch_size=1),
        tmp_path / "roads.safetensors",
        architecture=architecture,
        imagenet=False,
    )
    scene = Scene.open(small_town)
    west, south, *_ = scene.grid.bounds
    seen = Detector(scene.crop((west, south, west + 64, south + 64)), weights=tmp_path).evidence.new
    assert seen.read("road", 0, 0, 64, 64).any()
    assert not seen.read("building", 0, 0, 64, 64).any()


def test_held_out_sites_are_never_trained_on_and_the_classifier_tells_their_pairs_apart(shared_data):
    numbers = {int(site.paths[0].stem.rsplit("_", 1)[1]) for site in real_data.naip_sites(shared_data)}
    assert numbers and all(number % 8 for number in numbers)
    assert (
        matcher_auc(
            Weights().matcher, naip_pair_sites(shared_data, Weights().roads, held_out=True), pairs=400
        )
        >= 0.99
    )


def test_adapting_changes_both_networks_and_keeps_them_working(town, tmp_path):
    adapted = Weights.open(adapt(town, tmp_path, steps=2))
    assert adapted.roads.read_bytes() != Weights().roads.read_bytes()
    assert adapted.matcher.read_bytes() != Weights().matcher.read_bytes()
    assert score(detect(town, weights=tmp_path), town.truth()).recall > 0.8

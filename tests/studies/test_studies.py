import json

import pytest

from mapupdate import evaluate
from mapupdate.sources.looks import LOOKS
from mapupdate.studies.look_angles import look_angle_table, shipped_table, town_subject


@pytest.fixture(scope="module")
def levir(shared_data):
    return sorted((shared_data / "levir").iterdir())


def row(evaluation, kind, metric, method="cmp+filter"):
    return (
        evaluation.table(equal_recall=0.9).set_index(["kind", "metric", "method"]).loc[kind, metric, method]
    )


def test_new_roads_and_buildings_on_real_scenes(levir):
    evaluation = evaluate(levir, methods=["cmp+filter", "cmp-only"], find="roads,buildings")
    roads, buildings = row(evaluation, "new_road", "length"), row(evaluation, "new_building", "one-to-one")
    assert roads.precision >= 0.97
    assert roads.recall >= 0.85
    assert roads.precision_low <= roads.precision <= roads.precision_high
    assert roads.error_rate < row(evaluation, "new_road", "length", "cmp-only").error_rate
    unfiltered = evaluation.curves().query("method == 'cmp+filter' and metric == 'length' and cut == 0")
    assert roads.precision > unfiltered["precision"].item() + 0.1
    assert (roads.scenes, buildings.scenes) == (27, 21)
    assert buildings.precision >= 0.88
    assert buildings.recall >= 0.60
    assert json.loads(evaluation.to_json())["table"][0]["precision"] == pytest.approx(roads.precision)


def test_change_alone_tells_new_roads_from_old(levir):
    roads = row(evaluate(levir, with_maps=False), "new_road", "length")
    assert roads.precision >= 0.92
    assert roads.recall >= 0.80


def test_removed_roads_on_real_scenes_run_backwards(levir):
    removed = row(evaluate(levir, backwards=True), "removed_road", "length")
    assert removed.precision >= 0.95
    assert removed.recall >= 0.70


def test_each_look_is_scored_and_labelled_simulated():
    table = look_angle_table([town_subject(seed, 512) for seed in (1, 2)], looks=[LOOKS[0], LOOKS[-1]])
    assert list(table["signed_angle_deg"]) == [-7.8, 54.0]
    assert table["simulated"].all()
    assert (table["apls_length_se"] > 0).all()
    assert table["apls_length"].nunique() == 2
    assert table["apls_length"].between(0.3, 1).all()


def test_the_shipped_table_has_every_model_at_every_look():
    table = shipped_table()
    assert table.groupby("model")["catalog_id"].nunique().to_dict() == dict.fromkeys(
        ["7", "ALL", "NADIR", "OFF", "VOFF"], 27
    )
    assert table["simulated"].all()

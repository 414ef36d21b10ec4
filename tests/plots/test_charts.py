import json

import numpy as np
import pandas as pd
import pytest

from mapupdate import Thresholds, evaluate
from mapupdate.plots.curves import apls_figure, precision_recall_figure
from mapupdate.plots.deck import town_deck
from mapupdate.plots.look_angles import look_angle_figure
from mapupdate.plots.rose import rose_figure


def test_each_curve_has_one_dot_at_the_tables_figures(small_town):
    evaluation = evaluate(small_town, methods=["cmp+filter", "maid"])
    table = evaluation.table().query("metric == 'length'")
    for trace, row in zip(precision_recall_figure(evaluation).data, table.itertuples(), strict=True):
        (dot,) = np.flatnonzero(trace.marker.size)
        assert (trace.x[dot], trace.y[dot]) == pytest.approx((row.recall, row.precision))
    means = evaluation.mean_apls()
    assert apls_figure(evaluation).data[0].x == (means["before"][0], *means["after"])


@pytest.mark.parametrize(
    ("signed", "angles", "scores"), [(True, [-30, 10], [0.5, 0.8]), (False, [10, 30], [0.8, 0.5])]
)
def test_look_angles_are_in_order_within_their_error_band(signed, angles, scores):
    columns = {"signed_angle_deg": [10, -30], "apls_time": [0.8, 0.5], "apls_time_se": [0.1, np.nan]}
    table = pd.DataFrame({"source": "towns", "simulated": True, "model": "ALL", **columns})
    figure = look_angle_figure(table, signed=signed)
    band, curve = figure.data
    assert (list(curve.x), list(curve.y)) == (angles, scores)
    assert sorted(band.y) == pytest.approx([0.5, 0.5, 0.7, 0.9])
    assert "simulated" in figure.layout.xaxis.title.text


def test_the_rose_points_south_for_direction_16():
    figure = rose_figure(np.zeros(64), np.eye(64)[16], Thresholds())
    petals, compass = figure.data[0], figure.layout.polar.angularaxis
    assert compass.ticktext[compass.tickvals.index(petals.theta[np.argmax(petals.r)])] == "S"


def test_the_deck_raises_each_kept_building_and_names_no_host(town_result):
    text = town_deck(town_result, town_result.roads_after()).to_json()
    assert len(json.loads(text)["layers"][2]["data"]) == len(town_result.kept("new_building"))
    assert "https:" not in text

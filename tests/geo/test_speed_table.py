import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from mapupdate.geo.speed_table import speed_mph, speeds_mph


@pytest.mark.parametrize(
    ("code", "highway", "narrow_mph", "wide_mph"),
    [
        (1, "motorway", 55, 65),
        (1, "trunk_link", 55, 65),
        (2, "primary", 45, 55),
        (3, "secondary_link", 35, 45),
        (4, "tertiary", 30, 35),
        (5, "living_street", 25, 30),
        (6, "service", 20, 20),
        (7, "track", 20, 20),
    ],
)
def test_spacenet_and_osm_attributes_give_the_same_table(code, highway, narrow_mph, wide_mph):
    for lanes, mph in ((2, narrow_mph), (3, wide_mph)):
        assert speed_mph({"road_type": str(code), "lane_numbe": str(lanes), "paved": "1"}) == mph
        assert speed_mph({"road_type": code, "lane_number": lanes, "paved": 2.0}) == 0.75 * mph
        assert speed_mph({"highway": highway, "lanes": lanes, "surface": "asphalt"}) == mph
        assert speed_mph({"highway": highway, "lanes": lanes, "surface": "gravel"}) == 0.75 * mph


@pytest.mark.parametrize(
    ("attributes", "mph"),
    [
        ({"speed_mph": 12, "maxspeed": "50 mph"}, 12),
        ({"inferred_speed_mph": "41.25"}, 41.25),
        ({"inferred_speed_mps": 4.4704}, 10),
        ({"MaxSpeed": "40 MPH"}, 40),
        ({"maxspeed": "40mph"}, 40),
        ({"maxspeed": 100.0}, 62.137),
        ({"maxspeed": "100 km/h"}, 62.137),
        ({"maxspeed": ["30 mph", "40 mph"]}, 35),
        ({"maxspeed": {"30 mph", "40 mph"}}, 35),
        ({"maxspeed": np.array(["30 mph", "40 mph"])}, 35),
        ({"maxspeed": "['30 mph', '40 mph']"}, 35),
        ({"maxspeed": "30 mph;40 mph"}, 35),
    ],
)
def test_a_stated_speed_wins_over_the_class(attributes, mph):
    assert speed_mph({"highway": "motorway", **attributes}) == pytest.approx(mph, abs=1e-3)


@pytest.mark.parametrize(
    "junk", [None, np.nan, pd.NA, "", "signals", "DE:urban", 0, -5, np.inf, [], {"a": 1}]
)
def test_junk_is_passed_over(junk):
    attributes = dict.fromkeys(["speed_mph", "maxspeed", "road_type", "lanes", "surface", "paved"], junk)
    assert speed_mph({**attributes, "HIGHWAY": "primary"}) == 45
    assert speed_mph({**attributes, "highway": junk}) is None


def test_rows_that_say_nothing_get_the_default():
    line = shapely.LineString([(0, 0), (1, 1)])
    frame = gpd.GeoDataFrame({"highway": [["footway", "primary"], "footway", None]}, geometry=[line] * 3)
    assert speeds_mph(frame, default_mph=11).tolist() == [45, 11, 11]
    assert speeds_mph(frame[["geometry"]]).tolist() == [25] * 3
    assert speeds_mph(frame.iloc[:0]).shape == (0,)

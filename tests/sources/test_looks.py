from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mapupdate.sources.looks import LOOKS, simulate_optics

STEEPEST = LOOKS[-1]


def spread_of_a_dot(look, gsd_m):
    """The centre and the covariance, as (east, north) in metres, of the image of a small square."""
    dark = np.zeros((81, 81, 3), np.uint8)
    dot = dark.copy()
    dot[39:42, 39:42] = 255
    light = (simulate_optics(dot, look, gsd_m).astype(float) - simulate_optics(dark, look, gsd_m))[..., 1]
    rows, columns = np.indices(light.shape).reshape(2, -1) - 40
    points_m = np.array([columns, -rows]) * gsd_m
    return np.average(points_m, 1, light.ravel()), np.cov(points_m, aweights=light.ravel(), bias=True)


def test_the_collects_fall_into_the_papers_bins():
    assert len({look.catalog_id for look in LOOKS}) == 27
    assert Counter(look.bin for look in LOOKS) == {"NADIR": 11, "OFF": 7, "VOFF": 9}
    negative = [look for look in LOOKS if look.signed_angle_deg < 0]
    assert negative == [look for look in LOOKS if 90 < look.azimuth_deg < 270]
    assert [look.folder_angle_deg for look in negative] == [7, 10, 13, 16, 21, 25, 29, 32]


@pytest.mark.parametrize("azimuth_deg", [0, 17.4, 60, 135])
def test_blur_runs_along_the_look_and_moves_nothing(azimuth_deg):
    centre, covariance = spread_of_a_dot(replace(STEEPEST, azimuth_deg=azimuth_deg), 0.5)
    variances, axes = np.linalg.eigh(covariance)
    look_direction = np.sin(np.radians(azimuth_deg)), np.cos(np.radians(azimuth_deg))
    assert centre == pytest.approx([0, 0], abs=0.02)
    assert variances[1] > 2 * variances[0]
    assert abs(axes[:, 1] @ look_direction) > 0.99


def test_an_image_coarser_than_the_look_gets_no_more_blur():
    _, covariance = spread_of_a_dot(STEEPEST, 3.0)
    assert covariance == pytest.approx(np.eye(2) * 2 / 3 * 3.0**2, abs=0.01)


def test_contrast_falls_with_the_angle_and_toward_the_sun():
    rgb = np.kron([[30, 220]], np.ones((40, 40)))[..., None].repeat(3, axis=2).astype(np.uint8)
    images = {look: simulate_optics(rgb, look, 1.0) for look in LOOKS}
    contrast = {look: int(image[20, 70, 1]) - int(image[20, 10, 1]) for look, image in images.items()}
    northward = [contrast[look] for look in LOOKS if not look.south_facing]
    assert all(image.shape == rgb.shape and image.dtype == np.uint8 for image in images.values())
    assert northward == sorted(northward, reverse=True)
    assert northward[0] > 185 > 160 > northward[-1]
    assert contrast[LOOKS[14]] < contrast[LOOKS[15]]  # 32 degrees facing south, 34 facing north

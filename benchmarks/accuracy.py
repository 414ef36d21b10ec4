"""The accuracy figures that `mapupdate evaluate` does not give. Run: python benchmarks/accuracy.py DATA [CHECK...]"""

import os
import sys
from collections.abc import Callable
from dataclasses import astuple
from itertools import product
from pathlib import Path

import numpy as np

from mapupdate import Detector, Imagery, Scene, Thresholds, apls, detect, extract
from mapupdate.change.thresholds import METHODS
from mapupdate.extraction.speeds import estimate_speeds_mph
from mapupdate.geo.vectors import read_vectors
from mapupdate.models.confidences import Confidences
from mapupdate.models.weights import Weights
from mapupdate.scoring.matching import Tally
from mapupdate.scoring.results import tallies
from mapupdate.sources.looks import LOOKS
from mapupdate.studies.look_angles import score_view, town_subject
from mapupdate.training import real_data
from mapupdate.training.matcher import matcher_auc
from mapupdate.training.mixtures import naip_pair_sites

WEIGHTS = Weights.open(os.environ.get("WEIGHTS"))


def classifier(data: Path) -> None:
    """AUC on the held-out NAIP sites."""
    sites = naip_pair_sites(data, WEIGHTS.roads, held_out=True)
    plain, hard = (matcher_auc(WEIGHTS.matcher, sites, plain=plain) for plain in (True, False))
    print(f"{len(sites)} sites: AUC {plain:.4f} on the paper's pairs, {hard:.4f} on augmented ones")


def unchanged(data: Path) -> None:
    """Roads proposed on the held-out NAIP sites, oldest against newest year, with no map."""
    sites, flagged = real_data.naip_sites(data, held_out=True), 0
    for site in sites:
        kept = detect(Scene.from_files(site.paths[0], site.paths[-1]), weights=WEIGHTS).kept()
        if len(kept):
            flagged += 1
            print(f"{site.paths[-1].name}: {kept['length_m'].sum():.0f} m, score {kept['score'].max():.2f}")
    print(f"{flagged} of {len(sites)} sites get a road")


def thresholds(data: Path) -> None:
    """Each method's best thresholds for new roads, and how they do on scenes left out of the choice."""
    detectors = [
        Detector(Scene.open(folder), weights=WEIGHTS) for folder in sorted((data / "levir").iterdir())
    ]
    cuts = np.arange(0.05, 0.8, 0.05).round(2)

    def merit(counts: np.ndarray) -> np.ndarray:
        """The F-measure that weighs precision three times as much as recall."""
        right, proposed, found, true = counts.T
        precision, recall = right / np.maximum(proposed, 1), found / true
        return 10 * precision * recall / np.maximum(precision + 9 * recall, 1e-9)

    for method in METHODS:
        t_olds = (0.4,) if method in ("maid", "deeproadmapper") else (0.25, 0.4, 0.55)
        pairs = list(product((0.2, 0.3, 0.4), t_olds))
        counts = np.array(
            [
                [
                    astuple(tally)
                    for pair in pairs
                    for tally in tallies(
                        d.detect(Thresholds(*pair), method=method), truth, "new_road", "length", cuts
                    )
                ]
                for d, truth in ((d, d.scene.truth()) for d in detectors)
            ]
        )
        total = counts.sum(axis=0)
        left_out = Tally(*sum(scene[merit(total - scene).argmax()] for scene in counts))
        best = merit(total).argmax()
        (t_new, t_old), t_filter = list(product(pairs, cuts))[best]
        print(
            f"{method}: T_new {t_new}, T_old {t_old}, T_filter {t_filter} give "
            f"{Tally(*total[best]).precision:.3f} / {Tally(*total[best]).recall:.3f}; "
            f"leaving one scene out, {left_out.precision:.3f} / {left_out.recall:.3f}"
        )


def massachusetts(data: Path) -> None:
    """APLS of extracted roads on the validation tiles."""
    tiles = sorted((data / "massachusetts-roads/val").glob("*.tif"))
    scores = [
        apls(read_vectors(p.with_suffix(".geojson")), extract(p, weights=WEIGHTS).edges).score for p in tiles
    ]
    print(f"mean APLS_length {np.mean(scores):.3f}; by tile {np.round(scores, 2)}")


def towns(_data: Path) -> None:
    """APLS by length and by time on unseen generated towns, from the most nadir look."""
    subjects = [town_subject(seed, 1024) for seed in range(11, 21)]
    scores = [list(score_view(subject, subject.view(LOOKS[0]), WEIGHTS)[1].values()) for subject in subjects]
    print("generated towns: APLS_length {:.3f}, APLS_time {:.3f}".format(*np.mean(scores, axis=0)))


def speeds(data: Path) -> None:
    """The speed error along the true streets of the held-out Santa Monica sites."""
    sites = [site for site in real_data.naip_sites(data, held_out=True) if site.city == "santa_monica"]
    streets = real_data.santa_monica_streets(data).to_crs(sites[0].crs).query("is_road and SPEED > 0")
    rows = []
    for path in (path for site in sites for path in site.paths):
        imagery = Imagery.open(path)
        grid = imagery.grid()
        seen = streets.clip(grid.bounds, keep_geom_type=True).explode()
        lines = grid.to_pixels(seen.geometry.to_numpy())
        rows += zip(
            estimate_speeds_mph(lines, Confidences(imagery, grid, WEIGHTS.roads)),
            seen["SPEED"],
            seen.length,
            strict=True,
        )
    estimated, true, length_m = np.transpose(rows)
    errors = [np.average(np.abs(guess - true), weights=length_m) for guess in (estimated, 25)]
    print(f"{len(sites)} sites, {length_m.sum() / 1000:.1f} km over all years: ", end="")
    print("mean error {:.2f} mph; always 25 mph, {:.2f}".format(*errors))


def spacenet(data: Path) -> None:
    """APLS on the satellite chips that have road labels."""
    for name in ("vegas_img0", "vegas_pan", "paris_img1447"):
        folder = data / "originals/spacenet" / name
        truth, network = (
            read_vectors(next(folder.glob("*.geojson"))),
            extract(next(folder.glob("*.tif")), weights=WEIGHTS),
        )
        print(f"{name}: APLS_length {apls(truth, network.edges).score:.2f}")


CHECKS: list[Callable[[Path], None]] = [
    classifier,
    unchanged,
    massachusetts,
    towns,
    speeds,
    spacenet,
    thresholds,
]

if __name__ == "__main__":
    for check in CHECKS:
        if check.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            print(f"# {check.__name__}", flush=True)
            check(Path(sys.argv[1]))

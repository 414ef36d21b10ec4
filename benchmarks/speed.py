"""Whole commands against the papers' networks alone, on this CPU. Run: python benchmarks/speed.py --help"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer
from scenes import build_scene, generated_sources

EVERYTHING = "roads,removed,buildings"
_BASELINE = """
import time, torch
from mapupdate.models.networks import ARCHITECTURES
network = ARCHITECTURES["{name}"]().eval().to(torch.{dtype})
pixels, seconds = torch.rand(1, 3, 1024, 1024) * 255, []
with torch.inference_mode():
    for _ in range(4):
        started = time.perf_counter()
        network(pixels)
        seconds.append(time.perf_counter() - started)
print(min(seconds) / 1024**2 * 1e6 * {megapixels_per_km2})
"""
_IN_PYTHON = """
import time, mapupdate
call = lambda: mapupdate.{call}
mapupdate.detect, mapupdate.extract
for _ in range(2):
    started = time.perf_counter()
    call()
    print(time.perf_counter() - started)
"""


def baseline_s_per_km2(name: str, gsd_m: float, dates: int, dtype: str) -> float:
    """The best of four eager passes over a megapixel, with no overlap, reading or graph."""
    code = _BASELINE.format(name=name, dtype=dtype, megapixels_per_km2=dates / gsd_m**2)
    return float(subprocess.check_output([sys.executable, "-c", code]))


def run(*words: object, cache: str = "") -> tuple[float, float]:
    """Seconds and peak GB of one `mapupdate` command."""
    command, started = [Path(sys.executable).with_name("mapupdate"), *map(str, words)], time.perf_counter()
    with subprocess.Popen(
        command, env=os.environ | {"MAPUPDATE_CACHE": cache}, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def in_python(call: str, work: Path) -> list[float]:
    """Seconds of a call with an empty cache, torch's import included, and then again."""
    with tempfile.TemporaryDirectory(dir=work) as cache:
        code = _IN_PYTHON.format(call=call)
        printed = subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"MAPUPDATE_CACHE": cache}
        )
    return [float(line) for line in printed.split()]


def main(
    areas: Annotated[str, typer.Option(help="Areas in km².")] = "0.25,4,100",
    jobs: Annotated[
        str, typer.Option(help="Some of detect, detect-all and extract.")
    ] = "detect,detect-all,extract",
    scenes: Annotated[
        Path | None, typer.Option(help="A folder of 0.5 m scenes to use instead of generated towns.")
    ] = None,
    work: Annotated[Path, typer.Option(help="Where the test scenes are kept.")] = Path("runs/benchmarks"),
    cold_only: Annotated[bool, typer.Option(help="Skip the cached runs and the runs in Python.")] = False,
) -> None:
    """Print Markdown tables. Close other programs first."""
    from mapupdate import Scene
    from mapupdate.models.device import best_device

    device = best_device()
    print(
        f"{os.cpu_count()} cores; {device}; `--help` takes {min(run('--help')[0] for _ in range(5)):.2f} s\n"
    )
    dtypes = ["float32", "bfloat16"] if "bfloat16" in str(device) else ["float32"]
    baselines = {}
    for job, network, gsd_m, dates in (("detect", "maid", 0.6, 2), ("extract", "resnet34-unet", 0.5, 1)):
        seconds = [baseline_s_per_km2(network, gsd_m, dates, dtype) for dtype in dtypes]
        baselines[job] = seconds[0]
        print(
            f"- {network}: "
            + ", ".join(f"{s:.1f} s/km² in {d}" for s, d in zip(seconds, dtypes, strict=True))
        )

    sources = sorted(scenes.iterdir()) if scenes else generated_sources(work)
    print(
        "\n| Job | km² | Command, cold | km²/h | Times the baseline | Peak GB | Cached | Python, cold | Cached |"
    )
    print("|---" * 9 + "|")
    for area in areas.split(","):
        folder = build_scene(sources, float(area), work / f"{scenes.name if scenes else 'towns'}-{area}")
        scene = Scene.open(folder)
        area_km2 = scene.grid.area_km2
        forms = {
            "detect": (["detect", folder], f"detect({str(folder)!r})"),
            "detect-all": (
                ["detect", folder, "--find", EVERYTHING],
                f"detect({str(folder)!r}, find={EVERYTHING!r})",
            ),
            "extract": (["extract", scene.new.path], f"extract({str(scene.new.path)!r})"),
        }
        for job in jobs.split(","):
            words, call = forms[job]
            with tempfile.TemporaryDirectory(dir=work) as cache:
                cold_s, peak_gb = run(*words, "--out", cache, cache=cache)
                others = (
                    [] if cold_only else [run(*words, "--out", cache, cache=cache)[0], *in_python(call, work)]
                )
            cells = [job, f"{area_km2:.2f}", f"{cold_s:.1f} s", f"{area_km2 / cold_s * 3600:,.0f}"]
            cells += [f"{baselines[words[0]] * area_km2 / cold_s:.1f}", f"{peak_gb:.1f}"]
            print("|", " | ".join(cells + ([f"{s:.2f} s" for s in others] or [""] * 3)), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)

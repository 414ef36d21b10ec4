import pytest
import typer
from typer.testing import CliRunner

from mapupdate import Scene
from mapupdate.cli.export import export
from mapupdate.cli.fetch import fetch
from mapupdate.cli.samples import samples
from mapupdate.geo.vectors import read_vectors
from mapupdate.review.verdicts import VerdictStore
from mapupdate.sources.samples import SAMPLES
from tests.local_services import local_services


@pytest.fixture(autouse=True)
def own_verdicts(tmp_path, monkeypatch):
    monkeypatch.setenv("MAPUPDATE_DATA", str(tmp_path / "data"))


def run(command, *words, **environment):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, words)), env=environment)


def test_export_follows_the_stored_verdicts(town_result, tmp_path):
    folder, (first, second, *others) = town_result.save(tmp_path / "town"), town_result.kept()["id"]
    VerdictStore().set(town_result, first, "reject")
    VerdictStore().set(town_result, second, "accept")
    assert f"Wrote {1 + len(others)} of" in run(export, folder, "--to", tmp_path / "all.gpkg").output
    assert set(read_vectors(tmp_path / "all.gpkg")["id"]) == {second, *others}
    run(export, folder, "--to", tmp_path / "tasks.geojson", "--format", "maproulette", "--accepted-only")
    assert (tmp_path / "tasks.geojson").read_text().count("\x1e") == 1
    assert "result itself" in str(run(export, folder, "--to", folder / "candidates.geojson").exception)


def test_fetch_lists_years_and_writes_a_scene(small_town, tmp_path):
    with local_services(small_town) as services:
        box = ",".join(map(str, services.bounds))
        assert "2016, 2022" in run(fetch, "--box", box, "--list-years", **services).output
        output = run(fetch, "Hamlet", "--old", 2016, "--out", tmp_path / "scene", **services).output
    assert "OpenStreetMap contributors" in output
    assert Scene.open(tmp_path / "scene").new.date.startswith("2022")


def test_samples_are_downloaded_only_after_their_terms(shared_data, tmp_path):
    folders = {"MAPUPDATE_CACHE": str(tmp_path), "MAPUPDATE_SAMPLES_MIRROR": str(shared_data / "originals")}
    assert all(sample.terms in run(samples, **folders).output for sample in SAMPLES.values())
    refused = run(samples, "levir-6", **folders)
    assert "Academic use only" in refused.output
    assert "--accept-terms" in str(refused.exception)
    assert not list(tmp_path.rglob("*.png"))
    run(samples, "levir-6", "--accept-terms", **folders)
    assert len(list(tmp_path.rglob("*.png"))) == 2

"""The areas that every visitor may open: the samples, and the folder given at start-up."""

import threading
from functools import lru_cache
from pathlib import Path

from mapupdate.geo.scene import Scene
from mapupdate.pipeline.result import SETTINGS_FILE, Result
from mapupdate.sources.attribution import read_attribution
from mapupdate.sources.samples import SAMPLES
from mapupdate.ui.area import Area
from mapupdate.ui.settings import scenes_folder

TOWN = "town"
_FOLDER_PREFIX = "scenes/"
_opening = threading.Lock()


def _is_openable(folder: Path) -> bool:
    return (folder / SETTINGS_FILE).is_file() or any(folder.glob("old.*")) or (folder / "old").is_dir()


def folder_links() -> dict[str, Path]:
    """The start-up folder's scenes and results by their links. A visitor's link is only ever looked up here."""
    root = scenes_folder()
    if root is None:
        return {}
    folders = [root] if _is_openable(root) else filter(_is_openable, sorted(root.glob("[!.]*/")))
    return {_FOLDER_PREFIX + folder.name: folder for folder in folders}


def can_open(link: str) -> bool:
    """Whether a link names something that needs no download."""
    return SAMPLES[link].is_downloaded if link in SAMPLES else link in folder_links()


def area_of(scene: Scene, title: str, **details: object) -> Area:
    """An area whose note is the credit that lies beside its images."""
    return Area(scene, title, " ".join(read_attribution(scene.new.path.parent)), **details)  # type: ignore[arg-type]


def open_link(link: str) -> Area:
    """A fresh area for a sample or for a folder's scene or result."""
    if sample := SAMPLES.get(link):
        if sample.is_generated:
            return Area(sample.open(), sample.title, sample.description, link, "on generated truth")
        note = f"{sample.credit} {sample.terms}"
        return Area(sample.open(), sample.title, note, link, "on model-labelled truth")
    folder = folder_links()[link]
    if (folder / SETTINGS_FILE).is_file():
        result = Result.load(folder)
        return area_of(result.scene, folder.name, link=link, finished=result)
    return area_of(Scene.open(folder), folder.name, link=link)


_recently_opened = lru_cache(maxsize=8)(open_link)


def shared_area(link: str) -> Area:
    """The one area that all visitors of a link share, so that it runs once."""
    with _opening:
        return _recently_opened(link)

"""A visitor's own files. They lie in a private folder, under our names, until the visit ends."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import BinaryIO
from weakref import WeakSet

import streamlit as st

from mapupdate.errors import InputError
from mapupdate.geo.raster_file import IMAGE_SUFFIXES
from mapupdate.geo.scene import Scene
from mapupdate.geo.vectors import MAP_SUFFIXES
from mapupdate.ui.area import Area
from mapupdate.ui.opening import show
from mapupdate.ui.settings import LARGEST_RUN_KM2
from mapupdate.ui.widgets import show_error

# An Erdas .img may name other files on the server, and a bare .shp lacks its other parts.
_IMAGES = tuple(suffix for suffix in IMAGE_SUFFIXES if suffix != ".img")
_MAPS = tuple(suffix for suffix in MAP_SUFFIXES if suffix != ".shp")
_SIDECARS = (".tfw", ".tifw", ".j2w", ".pgw", ".pngw", ".jgw", ".jpgw", ".wld", ".prj")
_MOST_FILES = 300
_folders: WeakSet[tempfile.TemporaryDirectory] = WeakSet()


def delete_uploads() -> None:
    """For when the server stops, since a signal skips Python's own cleaning up."""
    for folder in list(_folders):
        folder.cleanup()


def _save(
    files: Sequence[BinaryIO], folder: Path, suffixes: tuple[str, ...], names: dict[str, str]
) -> list[Path]:
    """Files that share a stem keep sharing one. `names` learns what the visitor called each."""
    folder.mkdir()
    stems: dict[str, int] = {}
    saved = []
    for file in files:
        given = PurePath(file.name.lower())
        if given.suffix not in suffixes:
            raise InputError(f"{file.name}: cannot be uploaded here. Use {', '.join(suffixes)}.")
        path = folder / f"{folder.name}-{stems.setdefault(given.stem, len(stems))}{given.suffix}"
        file.seek(0)
        with path.open("wb") as target:
            shutil.copyfileobj(file, target)
        names[str(path)] = names[path.name] = file.name
        saved.append(path)
    return saved


def _image(files: Sequence[BinaryIO], folder: Path, names: dict[str, str]) -> Path:
    images = [path for path in _save(files, folder, _IMAGES + _SIDECARS, names) if path.suffix in _IMAGES]
    if not images:
        raise InputError(f"The {folder.name} date has no image. Add a GeoTIFF, JPEG 2000, PNG or JPEG file.")
    names[str(folder)] = f"The {folder.name} tiles"
    return images[0] if len(images) == 1 else folder


def uploaded_area(
    old: Sequence[BinaryIO], new: Sequence[BinaryIO], road_map: BinaryIO | None, **options: object
) -> Area:
    """An area of uploaded files. `options` are those of `Scene.from_files`. No image is decoded."""
    if len(old) + len(new) > _MOST_FILES:
        raise InputError(
            f"Over {_MOST_FILES} files were given. Merge the tiles, or start the app with --scenes."
        )
    private = tempfile.TemporaryDirectory(prefix="mapupdate-upload-", ignore_cleanup_errors=True)
    _folders.add(private)
    folder, names = Path(private.name).resolve(), dict[str, str]()
    try:
        images = _image(old, folder / "old", names), _image(new, folder / "new", names)
        map_path = _save([road_map], folder / "map", _MAPS, names)[0] if road_map else None
        title = PurePath(names[str(images[1])]).stem
        scene = Scene.from_files(*images, map_path, name=title, **options)  # type: ignore[arg-type]
        if scene.grid.area_km2 > LARGEST_RUN_KM2:
            raise InputError(
                f"{images[1]}: covers {scene.grid.area_km2:,.0f} km², over the app's limit of {LARGEST_RUN_KM2}. "
                "Upload a part, or use `mapupdate detect`."
            )
    except (InputError, OSError) as error:
        private.cleanup()
        is_ours = isinstance(error, InputError)
        message = str(error) if is_ours else "The files cannot be stored. Free some space on the server."
        for ours in sorted(names, key=len, reverse=True):
            message = message.replace(ours, names[ours])
        raise InputError(message) from error
    local = "" if scene.georeferenced else " With no georeference, results are in local metres."
    return Area(scene, title, f"Your own files, which no other visitor sees.{local}", keeps=private)


def _band_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError as error:
        raise InputError(f"{text!r} is no list of bands. Give numbers from 1, like 3,2,1.") from error


def upload_form() -> None:
    """Two dates and a map, with what their files may not say."""
    st.caption(
        "For each date, an image or several tiles, with any world and .prj files. "
        f"Up to {st.get_option('server.maxUploadSize'):,} MB a file and {LARGEST_RUN_KM2} km²."
    )
    old, new = (
        st.file_uploader(
            f"{date} image", _IMAGES + _SIDECARS, accept_multiple_files=True, key=f"upload_{date}"
        )
        for date in ("Old", "New")
    )
    road_map = st.file_uploader("Map (optional; zip a Shapefile)", _MAPS, key="upload_map")
    with st.expander("If the files do not say"), st.container(horizontal=True):
        gsd_m = st.number_input(
            "Pixel size in metres", 0.01, 2.5, None, 0.05, placeholder="With no georeference"
        )
        epsg = st.number_input("EPSG code", 1024, 999_999, None, placeholder="With no CRS")
        bands = st.text_input("Red, green and blue bands", placeholder="3,2,1", max_chars=20)
    if st.button("Find changes", type="primary", disabled=not (old and new)):
        try:
            options = {"gsd_m": gsd_m, "crs": epsg and f"EPSG:{epsg}", "bands": _band_numbers(bands)}
            show(uploaded_area(old, new, road_map, **options))
        except InputError as error:
            show_error(error)

"""Cards for the samples and for the start-up folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import geopandas as gpd
import pandas as pd
import streamlit as st
from PIL import Image

from mapupdate.errors import MapUpdateError
from mapupdate.files import bundled
from mapupdate.geo.vectors import read_vectors
from mapupdate.plots.pictures import street_sketch, thumbnail
from mapupdate.progress import Progress
from mapupdate.sources.samples import SAMPLES, Sample
from mapupdate.ui.area import Area
from mapupdate.ui.catalogue import folder_links, open_link, shared_area
from mapupdate.ui.opening import show, show_when_ready
from mapupdate.ui.widgets import literal, show_error

_CARDS_A_PAGE = 6


@st.cache_data(max_entries=200, show_spinner=False)
def _preview(link: str) -> tuple[Image.Image, str]:
    area = open_link(link)
    holds = (
        area.finished.summary() if area.finished else "with a map" if area.scene.road_map else "with no map"
    )
    return thumbnail(area.scene), f"{area.scene.grid.area_km2:,.2f} km², {holds}"


@st.cache_data(show_spinner=False)
def _sketch(name: str) -> Image.Image:
    labels = [read_vectors(path) for path in (bundled("sample_data") / name).glob("*.geojson")]
    streets = pd.concat([gpd.GeoDataFrame({"kind": []}, geometry=[], crs=4326), *labels])
    streets = streets[streets["kind"].isna() | (streets["kind"] == "new_road")]
    return street_sketch(streets.to_crs(3857), "Not downloaded yet")


@contextmanager
def _card(picture: Image.Image | None, title: str) -> Iterator[None]:
    with st.container(border=True, gap="xsmall", height="stretch"):
        if picture:
            st.image(picture, width="stretch", output_format="JPEG")
        st.markdown(f"**{literal(title)}**")
        yield


def _downloaded(sample: Sample, progress: Progress) -> Area:
    sample.open(progress)
    return shared_area(sample.name)


def sample_cards() -> None:
    """Each sample with its terms, which are in sight before anything is downloaded."""
    with st.container(key="cards_of_samples"):
        for name, sample in SAMPLES.items():
            is_here = sample.is_downloaded
            with _card(_preview(name)[0] if is_here else _sketch(name), sample.title):
                st.caption(f"{literal(sample.description)}  \n*{literal(sample.terms)}*")
                st.space("stretch")
                if st.button("Open" if is_here else "Download and open", key=f"open {name}", width="stretch"):
                    if is_here:
                        show(shared_area(name))
                    show_when_ready(partial(_downloaded, sample))


def folder_cards() -> None:
    """The scenes and finished results of the start-up folder, a few at a time."""
    links = list(folder_links().items())
    if not links:
        st.info("The folder holds no scene (old.tif and new.tif) and no result of `mapupdate detect`.")
    pages = -(-len(links) // _CARDS_A_PAGE)
    first = (st.pagination(pages) - 1) * _CARDS_A_PAGE if pages > 1 else 0
    with st.container(key="cards_of_folder"):
        for link, folder in links[first : first + _CARDS_A_PAGE]:
            try:
                picture, facts = _preview(link)
            except MapUpdateError as error:
                with _card(None, folder.name):
                    show_error(error)
                continue
            with _card(picture, folder.name):
                st.caption(facts)
                st.space("stretch")
                if st.button("Open", key=f"open {link}", width="stretch"):
                    show(shared_area(link))

"""How it works: five lessons on the live networks."""

import streamlit as st

from mapupdate.ui.lessons import cutting, directions, one_image, pairs, tracing
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import top_choice, top_row

LESSONS = {
    "1 · One image": one_image.lesson,
    "2 · Directions": directions.lesson,
    "3 · Tracing": tracing.lesson,
    "4 · The filter": pairs.lesson,
    "5 · Scoring": cutting.lesson,
}

visit = current_visit()
top = top_row("How it works", f"On the live networks, over: {visit.area.title}")
top_choice(top, "Lesson", LESSONS)(visit, *st.columns([1, 2], gap="medium"))

"""Evaluation: the result against the truth, or against the visitor's verdicts."""

from functools import partial

import numpy as np
import streamlit as st

from mapupdate.change.thresholds import KINDS, METHODS
from mapupdate.plots.curves import apls_figure, curves_figure, precision_recall_figure
from mapupdate.plots.palette import KIND_NAMES
from mapupdate.review.verdicts import ACCEPT, REJECT, VerdictStore
from mapupdate.scoring.results import PAPER_METRIC, STRICT_METRIC, labelled_kinds, tallies
from mapupdate.studies.comparison import evaluate
from mapupdate.ui.mistakes import curve_of, mistakes_panel, truth_mistakes, verdict_mistakes, verdict_tallies
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import chart, computed, finished_result, page_path, top_choice, top_row

visit = current_visit()
area, thresholds = visit.area, visit.thresholds
truth = visit.memo("truth", None, area.truth)
if truth is None:
    note = "It has no truth, so your verdicts stand in. Recall counts only the changes that you accepted."
else:
    note = f"Scored {area.truth_note}. One scene shows how the methods differ, not how accurate they are."
top = top_row(f"Evaluation: {area.title}", note)

result = finished_result()
kinds = [KINDS[name] for name in result.find if truth is None or KINDS[name] in labelled_kinds(truth)]
if not kinds:
    st.info("The truth labels nothing that this result looked for. Run `mapupdate detect` for roads.")
    st.stop()
kind = kinds[0]
if len(kinds) > 1:
    kind = top_choice(top, "Kind", {f"{KIND_NAMES[kind]}s": kind for kind in kinds})
cuts = np.union1d(np.linspace(0, 1, 101).round(2), [thresholds.filter])
charts, beside = st.columns(2, gap="medium")

if truth is None:
    candidates = result.candidates[result.candidates["kind"] == kind]
    verdicts = VerdictStore().verdicts_for(result)[candidates.index]
    judged = verdicts.isin([ACCEPT, REJECT]).sum()
    with charts:
        st.markdown(f"**Precision and recall by your verdicts** on {judged} of {len(candidates)} candidates")
        chart(
            curves_figure(curve_of(result, cuts, verdict_tallies(candidates["score"], verdicts, cuts))), 440
        )
        if not judged:
            st.info("Accept or reject a few candidates, and the curve appears here.")
            st.page_link(page_path("changes"), label="Review candidates", icon=":material/rule:")
    with beside:
        mistakes_panel(visit, result, kind, verdict_mistakes(candidates, verdicts), is_judged=judged > 0)
    st.stop()

with beside:
    mistakes_panel(visit, result, kind, truth_mistakes(result, truth, kind))
with charts:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Precision and recall.** Dots mark the present settings.", width="stretch")
        by_boxes = st.toggle(
            "Paper's match", help="Counts groups whose bounding boxes touch, which is more lenient."
        )
    metric = PAPER_METRIC if by_boxes else STRICT_METRIC[kind]
    if area.finished:
        chart(curves_figure(curve_of(result, cuts, tallies(result, truth, kind, metric, cuts))), 440)
        st.caption("A saved result has one method. Draw a box on the Area page to compare them all.")
        st.stop()
    compare = partial(evaluate, area.scene, methods=METHODS, find=KINDS, weights=area.weights)
    evaluation = computed(
        "evaluation", thresholds, lambda report: compare(thresholds=thresholds, progress=report)
    )
    chart(precision_recall_figure(evaluation, kind, metric), 430)
    if not evaluation.apls.empty:
        st.markdown("**How well the map routes**, before and after each method's update")
        chart(apls_figure(evaluation), 230)

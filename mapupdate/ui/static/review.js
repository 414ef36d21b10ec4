import { Card, VERDICT_KEYS } from "./card.js";
import { fetchJson } from "./dom.js";
import { shapesOf } from "./layers.js";
import * as L from "./leaflet.js";
import { Panel } from "./panel.js";
import { sizeOf, Table } from "./table.js";

const MOST_IN_BOLD = 1000;
const LONGEST_HOLD_MS = 400;
const LARGEST_OPENING_VIEW_M = 8000;

/** Candidates on the map, in the table and on the card. The filter acts here, with no call to the server. */
export class Review {
  constructor(view) {
    Object.assign(this, { view, kind: "new_road", selected: null, judged: [] });
    Object.assign(this, { candidates: {}, groups: {}, rates: {}, asked: {} });
    this.table = new Table(this);
    this.card = new Card(this);
    this.panel = new Panel(this, this.table);
    this.halo = L.polyline([], { color: "#fff", weight: 11, opacity: 0.85, interactive: false, renderer: view.renderer });
    view.frame.append(this.card.node);
    view.node.append(this.panel.node);
    view.map.on("layerswitch", () => this.refilter());
    this.onKey = (event) => this.press(event);
    addEventListener("keydown", this.onKey, true);
  }

  update(data) {
    this.data = data;
    this.panel.build(data);
    if (!this.view.isWaitingOn("thresholds")) this.panel.thresholds = this.thresholds = data.thresholds;
    this.loadAll();
    this.refresh();
  }

  loadAll() {
    return Promise.all(Object.entries(this.data.kinds).map((entry) => this.load(...entry)));
  }

  /** Fetch one kind's candidates and then their rates, unless they are the ones on show. */
  async load(kind, { candidates, rates, is_traced }) {
    const query = is_traced ? `?new=${this.thresholds.new}&old=${this.thresholds.old}` : "";
    const asked = candidates && candidates + query;
    if (this.asked[kind] === asked) return;
    this.asked[kind] = asked;
    const get = (id) => id && fetchJson(`${this.view.root}json/${id}${query}`);
    const isWanted = () => this.asked[kind] === asked && this.view.node.isConnected;
    if (is_traced) this.view.node.ariaBusy = true;
    const features = await get(candidates);
    if (!isWanted()) return;
    if (is_traced) this.view.node.ariaBusy = false;
    this.rates[kind] = null;
    this.replace(kind, features);
    const loaded = await get(rates);
    if (!isWanted()) return;
    this.rates[kind] = loaded;
    this.panel.draw();
  }

  replace(kind, features) {
    this.groups[kind]?.remove();
    const [isFirst, wasSelected] = [!this.candidates[kind], this.selected?.kind === kind && this.selected.id];
    const rows = (this.candidates[kind] = features?.properties);
    const { colour } = this.data.kinds[kind];
    const style = { color: colour, fill: kind === "new_building", renderer: this.view.renderer };
    const shapes = features ? shapesOf(features, (candidate) => ({ ...style, candidate })) : [];
    shapes.forEach((shape, index) => Object.assign(rows[index], { shape, kind }));
    this.groups[kind] = L.featureGroup(shapes)
      .addTo(this.view.map)
      .on("click", ({ propagatedFrom }) => this.select(propagatedFrom.options.candidate))
      .bindTooltip(({ options: { candidate } }) => `${sizeOf(candidate)}, score ${candidate.score.toFixed(2)}`, { sticky: true });
    this.refresh();
    if (wasSelected) this.select(rows?.find(({ id }) => id === wasSelected));
    const inSightM = this.view.map.getSize().x / 2 ** this.view.map.getZoom();
    if (isFirst && kind === this.kind && rows?.length && inSightM > LARGEST_OPENING_VIEW_M) {
      this.select(this.table.rows[0], { reveal: true });
    }
    this.view.node.dataset[kind] = features ? this.asked[kind] : "";
  }

  get threshold() {
    return this.panel.sliders.filter.value;
  }

  isKept(candidate) {
    return candidate.score >= this.threshold;
  }

  /** Take up new verdicts and candidates. */
  refresh() {
    const pending = this.view.outbox.filter(({ type }) => type === "verdict").map(({ value }) => value);
    const verdicts = { ...this.data.verdicts, ...Object.fromEntries(pending) };
    for (const rows of Object.values(this.candidates)) rows?.forEach((row) => (row.verdict = verdicts[row.id] ?? ""));
    const rows = this.candidates[this.kind];
    this.table.list(rows ?? [], rows ? this.data.kinds[this.kind].when_empty : this.data.when_absent);
    this.panel.histogram.count(rows?.map(({ score }) => score) ?? []);
    this.panel.suggest();
    this.refilter();
  }

  /** Redraw at the filter's present value. Only shapes whose look changes are touched. */
  refilter() {
    const { threshold } = this;
    const showsPruned = this.view.layers.isShown("pruned");
    for (const [kind, rows] of Object.entries(this.candidates)) {
      const isShown = this.view.layers.isShown(kind);
      for (const row of rows ?? []) {
        const state = row.score >= threshold ? "kept" : "pruned";
        const isHidden = !isShown || (state === "pruned" && !showsPruned);
        const look = isHidden ? "hidden" : row.verdict === "reject" ? "rejected" : state;
        if (look !== row.look) row.shape.setStyle(styleOf(look, kind, rows.length <= MOST_IN_BOLD));
        row.look = look;
      }
    }
    this.panel.draw();
    this.table.draw();
    this.card.draw();
  }

  /** A slider was let go. The page's rerun would slow the retrace, so it waits a moment for that. */
  async report() {
    this.thresholds = this.panel.thresholds;
    this.view.hold("thresholds", this.thresholds);
    await Promise.race([this.loadAll(), new Promise((resolve) => setTimeout(resolve, LONGEST_HOLD_MS))]);
    this.view.flush();
  }

  listKind(kind) {
    this.kind = kind;
    this.table.scroller.scrollTop = 0;
    if (this.selected?.kind !== kind) this.select(null);
    this.refresh();
  }

  select(candidate, { reveal = false } = {}) {
    this.selected = candidate;
    this.halo.remove();
    this.card.draw();
    if (!candidate) return this.table.draw();
    if (candidate.kind !== this.kind) this.listKind(candidate.kind);
    const { shape } = candidate;
    const points = shape.getLatLngs().flat(2);
    this.halo.setLatLngs(shape.options.fill ? [...points, points[0]] : points).addTo(this.view.map);
    this.halo.setStyle({ weight: shape.options.fill ? 6 : 10 });
    shape.bringToFront();
    this.table.scrollTo(candidate);
    if (reveal) this.view.focus(shape.getBounds(), this.card.node.offsetHeight);
  }

  step(by) {
    const next = this.table.beside(this.selected, by);
    if (next) this.select(next, { reveal: true });
  }

  /** Give a verdict and go on to the next candidate. The same verdict again clears it. */
  judge(verdict) {
    const candidate = this.selected;
    if (!candidate) return;
    const isRepeated = candidate.verdict === verdict;
    this.view.send("verdict", [candidate.id, isRepeated ? "" : verdict]);
    this.judged.push(candidate.id);
    if (!isRepeated) this.step(1);
    this.refresh();
  }

  undo() {
    this.view.send("undo", null);
    const id = this.judged.pop();
    const candidate = Object.values(this.candidates).flat().find((row) => row?.id === id);
    if (candidate) this.select(candidate, { reveal: true });
  }

  press(event) {
    const { target } = event;
    const isTyping = target.matches("textarea, select, input:not([type=range], [type=checkbox])");
    const usesArrows = event.key.startsWith("Arrow") && target.matches("input, .surface");
    if (isTyping || usesArrows || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const step = { arrowdown: 1, j: 1, arrowup: -1, k: -1 }[key];
    if (step) this.step(step);
    else if (key in VERDICT_KEYS && !event.repeat) this.judge(VERDICT_KEYS[key]);
    else if (key === "z") this.undo();
    else if (key === "escape") this.select(null);
    if (step) event.preventDefault();
    if (key in VERDICT_KEYS) event.stopPropagation(); // R is also Streamlit's key for a rerun
  }

  remove() {
    removeEventListener("keydown", this.onKey, true);
  }
}

/** Thousands of bold lines would be slow to draw, and would hide the imagery. */
function styleOf(look, kind, areFew) {
  const isBold = areFew && kind !== "new_building";
  return {
    opacity: 1,
    fillOpacity: 0,
    dashArray: null,
    casing: false,
    lineCap: isBold ? "round" : "butt",
    lineJoin: isBold ? "round" : "bevel",
    interactive: look !== "hidden",
    ...{
      kept: { weight: isBold ? 3.5 : 1.5, fillOpacity: 0.2, casing: isBold },
      pruned: { weight: isBold ? 2 : 1, dashArray: "4 5" },
      rejected: { weight: 1, opacity: 0.7 },
      hidden: { opacity: 0 },
    }[look],
  };
}

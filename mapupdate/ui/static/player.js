import { element, fetchJson } from "./dom.js";
import * as L from "./leaflet.js";

const STEPS_A_SECOND = 25;

/** Steps or plays through the edges that tracing drew. */
export class Player {
  constructor(view) {
    this.view = view;
    this.steps = [];
    this.drawn = L.polyline([], { renderer: view.renderer, interactive: false }).addTo(view.map);
    const tipStyle = { radius: 7, color: "#fff", fillOpacity: 1, casing: true, renderer: view.renderer };
    this.tip = L.circleMarker([0, 0], tipStyle).addTo(view.map);
    const stepBy = (count) => () => this.pauseAt(this.position + count);
    this.toggle = element("button.primary", { onclick: () => (this.timer ? this.pause() : this.play()) }, "Play");
    const oninput = ({ target }) => this.pauseAt(target.valueAsNumber);
    this.slider = element("input", { type: "range", min: 0, ariaLabel: "Tracing step", oninput });
    this.count = element("output");
    const back = element("button", { onclick: stepBy(-1) }, "Back");
    const forward = element("button", { onclick: stepBy(1) }, "Step");
    view.frame.append(element("div.player", {}, this.toggle, back, forward, this.slider, this.count));
  }

  async update({ id, style }) {
    if (id === this.id) return;
    this.id = id;
    const features = await fetchJson(`${this.view.root}json/${id}`);
    if (id !== this.id || !features) return;
    this.steps = features.geometries.map((line) => L.GeoJSON.coordsToLatLngs(line.coordinates));
    this.slider.max = this.steps.length;
    this.drawn.setStyle(style);
    this.tip.setStyle({ fillColor: style.color });
    if (this.steps.length) this.view.map.setView(this.steps[0][0], 0.5, { animate: false });
    this.pauseAt(1);
  }

  goTo(position) {
    this.slider.value = position;
    this.position = this.slider.valueAsNumber;
    this.count.textContent = `${this.position} of ${this.steps.length}`;
    this.drawn.setLatLngs(this.steps.slice(0, this.position));
    const tip = this.steps[this.position - 1]?.[1] ?? this.steps[0]?.[0];
    if (!tip) return;
    this.tip.setLatLng(tip).bringToFront();
    if (!this.view.map.getBounds().pad(-0.1).contains(tip)) this.view.map.panTo(tip, { animate: false });
  }

  play() {
    if (this.position === this.steps.length) this.goTo(0);
    this.toggle.textContent = "Pause";
    const advance = () => (this.position < this.steps.length ? this.goTo(this.position + 1) : this.pause());
    this.timer = setInterval(advance, 1000 / STEPS_A_SECOND);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.toggle.textContent = "Play";
  }

  pauseAt(position) {
    this.pause();
    this.goTo(position);
  }

  remove() {
    this.pause();
  }
}

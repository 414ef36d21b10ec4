import { BoxTool } from "./box.js";
import { element } from "./dom.js";
import { CasedCanvas, COARSEST_ZOOM, latLngBounds, Layers } from "./layers.js";
import * as L from "./leaflet.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { Swipe } from "./swipe.js";

const TOOLS = { box: BoxTool, player: Player, review: Review };

export const create = (parent, root) => new SwipeMap(parent, root);

/** A map in the scene's own metres: latitude is the northing and longitude the easting. */
class SwipeMap {
  constructor(parent, root) {
    this.root = root;
    this.outbox = [];
    this.sent = 0;
    this.tools = {};
    const surface = element("div.surface");
    this.hint = element("div.hint", { hidden: true }, "Zoom in to see the imagery");
    this.frame = element("div.frame", {}, surface, this.hint);
    this.node = element("div.swipe-map", {}, this.frame);
    parent.append(this.node);

    const options = { minZoom: -10, maxZoom: 3, zoomSnap: 0, wheelPxPerZoomLevel: 40, fadeAnimation: false };
    this.map = L.map(surface, { crs: L.CRS.Simple, attributionControl: false, trackResize: false, ...options });
    this.map.setView([0, 0], 0);
    this.renderer = new CasedCanvas({ tolerance: 5 });
    for (const [pane, zIndex] of Object.entries({ old: 210, new: 220, both: 230 })) {
      this.map.createPane(pane).style.zIndex = zIndex;
    }
    L.control.scale({ imperial: false }).addTo(this.map);
    const title = "Show the whole area";
    const whole = element("a", { href: "#", role: "button", title, ariaLabel: title }, "⤢");
    L.DomEvent.on(whole, "click", (event) => L.DomEvent.stop(event) && this.map.fitBounds(this.bounds));
    this.map.zoomControl.getContainer().append(whole);
    this.swipe = new Swipe(this.map, () => this.remember());
    this.layers = new Layers(this);
    this.frame.append(this.layers.node);

    this.layers.node.ontoggle = () => this.remember();
    this.map.on("moveend", () => this.remember());
    this.map.on("zoomend", () => this.explainMissingImagery());
    this.map.on("click", ({ latlng }) => this.data.clickable && this.send("click", [latlng.lng, latlng.lat]));
    this.resizes = new ResizeObserver(() => {
      const wasWhole = this.memory?.zoom === null;
      this.map.invalidateSize();
      if (wasWhole) this.map.fitBounds(this.bounds, { animate: false });
    });
    this.resizes.observe(surface);
  }

  update(data, setStateValue) {
    const before = this.data;
    Object.assign(this, { data, setStateValue, bounds: latLngBounds(data.bounds) });
    this.outbox = this.outbox.filter((message) => message.number > data.handled);
    this.sent = Math.max(this.sent, data.handled);
    this.frame.classList.toggle("clickable", data.clickable);
    for (const name in data.tools) this.tools[name] ??= new TOOLS[name](this);
    if (data.place !== before?.place) this.recall();
    this.layers.update(data.layers);
    this.swipe.show(data.dates);
    for (const name in data.tools) this.tools[name].update(data.tools[name]);
    if (data.focus && String(data.focus) !== String(before?.focus)) this.focus(latLngBounds(data.focus));
  }

  /** Imagery of a whole county would take too long to read, so from far out there is only its outline. */
  explainMissingImagery() {
    this.hint.hidden = this.map.getZoom() >= COARSEST_ZOOM - 0.5;
    this.outline?.remove();
    if (this.hint.hidden) return;
    const style = { color: "#fff", weight: 1, fillOpacity: 0.08, interactive: false, renderer: this.renderer };
    this.outline = L.rectangle(this.bounds, style).addTo(this.map);
  }

  focus(bounds, coveredPx = 0) {
    const padding = { paddingTopLeft: [70, 70], paddingBottomRight: [70, 70 + coveredPx] };
    this.map.fitBounds(bounds, { maxZoom: 1, animate: false, ...padding });
    // Near an edge, show more imagery instead of the emptiness beyond it.
    const belowCard = [this.bounds.getSouth() - (coveredPx && coveredPx + 50) / 2 ** this.map.getZoom(), this.bounds.getWest()];
    const room = L.latLngBounds(belowCard, this.bounds.getNorthEast()).extend(bounds.pad(0.05));
    this.map.panInsideBounds(room, { animate: false });
  }

  /** Streamlit keeps only the last of several quick values, so messages are repeated until it has handled them. */
  send(type, value) {
    this.hold(type, value);
    this.flush();
  }

  hold(type, value) {
    this.outbox.push({ number: ++this.sent, type, value });
  }

  flush() {
    if (this.node.isConnected) this.setStateValue("messages", [...this.outbox]);
  }

  isWaitingOn(type) {
    return this.outbox.some((message) => message.type === type);
  }

  /** The view is kept for each place in the browser's tab, so it carries across pages and reloads. */
  remember() {
    if (!this.memory || !this.node.isConnected) return;
    const view = { centre: this.map.getCenter(), zoom: this.map.getZoom(), share: this.swipe.share };
    const isWhole = Math.abs(view.zoom - this.map.getBoundsZoom(this.bounds)) < 0.01;
    if (isWhole) view.centre = view.zoom = null; // so that a map of another size shows the whole too
    Object.assign(this.memory, view, { legend: this.layers.node.open });
    sessionStorage.setItem(`mapupdate/${this.data.place}`, JSON.stringify(this.memory));
  }

  recall() {
    const stored = JSON.parse(sessionStorage.getItem(`mapupdate/${this.data.place}`));
    this.memory = null;
    this.layers.update([]);
    this.map.invalidateSize();
    const zoom = stored?.zoom ?? this.map.getBoundsZoom(this.bounds);
    this.map.setView(stored?.centre ?? this.bounds.getCenter(), zoom, { animate: false });
    this.swipe.moveTo(stored?.share ?? 0.5);
    this.layers.node.open = stored?.legend ?? true;
    this.memory = stored ?? { shown: {} };
    this.remember();
  }

  /** Lets go of the page. The map itself stays whole, for the sake of answers that are still on their way. */
  remove() {
    this.resizes.disconnect();
    Object.values(this.tools).forEach((tool) => tool.remove?.());
    this.map.keyboard.disable();
  }
}

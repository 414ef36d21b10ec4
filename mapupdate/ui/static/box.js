import { element } from "./dom.js";
import * as L from "./leaflet.js";

/** A button after which a drag on the map draws a box. */
export class BoxTool {
  constructor(view) {
    this.view = view;
    this.button = element("button.tool", { onclick: () => this.arm(!this.armed) });
    view.frame.append(this.button);
    this.arm(false);
    const surface = view.map.getContainer();
    surface.addEventListener("pointerdown", (event) => this.armed && this.start(event));
    surface.addEventListener("pointermove", (event) => this.shape && this.stretch(event));
    surface.addEventListener("pointerup", () => this.shape && this.finish());
  }

  arm(armed) {
    this.armed = armed;
    this.button.textContent = armed ? "Drag on the map…" : "Draw a box";
    this.view.frame.classList.toggle("aiming", armed);
    this.view.map.dragging[armed ? "disable" : "enable"]();
  }

  start(event) {
    event.target.setPointerCapture(event.pointerId);
    this.corner = this.view.map.mouseEventToLatLng(event);
    const style = { color: "#fff", weight: 2, dashArray: "6 4", renderer: this.view.renderer };
    this.shape = L.rectangle([this.corner, this.corner], style).addTo(this.view.map);
  }

  stretch(event) {
    const box = L.latLngBounds(this.corner, this.view.map.mouseEventToLatLng(event));
    const km2 = ((box.getEast() - box.getWest()) * (box.getNorth() - box.getSouth())) / 1e6;
    this.shape.setBounds(box);
    this.button.textContent = `${km2.toFixed(2)} km²`;
  }

  finish() {
    const box = this.shape.remove().getBounds();
    this.shape = null;
    this.arm(false);
    this.view.send("box", [box.getWest(), box.getSouth(), box.getEast(), box.getNorth()]);
  }

  update() {}
}

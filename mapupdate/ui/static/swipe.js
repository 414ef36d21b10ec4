import { clamp, element } from "./dom.js";
import * as L from "./leaflet.js";

/** The divider. The "old" pane shows to its left and the "new" pane to its right. */
export class Swipe {
  constructor(map, onMove) {
    this.map = map;
    this.share = 0.5;
    this.labels = { old: element("span.date.old"), new: element("span.date.new") };
    this.handle = element(
      "div.handle",
      { tabIndex: 0, role: "slider", ariaLabel: "Swipe between the old and the new image" },
      "‹ ›",
    );
    this.node = element("div.swipe", {}, this.labels.old, this.handle, this.labels.new);
    map.getContainer().after(this.node);
    map.on("move zoom viewreset resize", () => this.moveTo(this.share));

    this.node.onpointerdown = (event) => this.node.setPointerCapture(event.pointerId);
    this.node.onpointermove = (event) => {
      if (this.node.hasPointerCapture(event.pointerId)) {
        this.moveTo(map.mouseEventToContainerPoint(event).x / map.getSize().x);
      }
    };
    this.node.onpointerup = onMove;
    this.handle.onkeydown = (event) => {
      const step = { ArrowLeft: -0.05, ArrowRight: 0.05 }[event.key];
      if (step) this.moveTo(this.share + step);
    };
    this.handle.onkeyup = onMove;
  }

  /** `labels` is null on a map of one image. */
  show(labels) {
    this.node.hidden = !labels;
    for (const date in labels) this.labels[date].textContent = labels[date];
    this.moveTo(this.share);
  }

  moveTo(share) {
    this.share = clamp(share, 0.01, 0.99);
    this.node.style.left = `${100 * this.share}%`;
    this.handle.ariaValueNow = Math.round(100 * this.share);
    const { x } = this.map.containerPointToLayerPoint(L.point(this.share * this.map.getSize().x, 0));
    for (const [date, far] of [["old", "-99999px"], ["new", "99999px"]]) {
      const clip = `polygon(${x}px -99999px, ${far} -99999px, ${far} 99999px, ${x}px 99999px)`;
      this.map.getPane(date).style.clipPath = this.node.hidden ? "" : clip;
    }
  }
}

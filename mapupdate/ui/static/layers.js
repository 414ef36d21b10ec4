import { element, fetchJson } from "./dom.js";
import * as L from "./leaflet.js";

// The server's squares are 512 px, which a dense screen shows at half that size.
const DENSE = devicePixelRatio >= 1.5 ? 1 : 0;
const TILE_PX = 512 >> DENSE;
export const COARSEST_ZOOM = -3;

/** A square of a raster, given in metres. Tiles and crops are both asked for so. */
export const squareUrl = (root, id, west, north, side) => `${root}raster/${id}/${west}/${north}/${side}`;

export const latLngBounds = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);

/** Draws a dark edge under each shape with `casing`, so that it shows on any ground. */
export const CasedCanvas = L.Canvas.extend({
  _fillStroke(context, layer) {
    const { casing, weight, opacity } = layer.options;
    if (casing) {
      context.setLineDash([]);
      Object.assign(context, { globalAlpha: 0.55 * opacity, strokeStyle: "#000", lineWidth: weight + 2 });
      Object.assign(context, { lineCap: "round", lineJoin: "round" }).stroke();
    }
    L.Canvas.prototype._fillStroke.call(this, context, layer);
  },
});

/** One Leaflet layer for each feature that `ui/layers.py` wrote. */
export function shapesOf({ geometries, properties }, optionsOf) {
  return geometries.map((geometry, index) => {
    const options = optionsOf(properties[index] ?? {});
    const pointToLayer = (_, place) => L.circleMarker(place, options);
    return L.GeoJSON.geometryToLayer(geometry, { ...options, pointToLayer });
  });
}

function tiles(view, spec) {
  const layer = L.tileLayer("", {
    pane: spec.pane,
    opacity: spec.opacity ?? 1,
    zIndex: spec.label ? 2 : 1,
    className: spec.label ? "overlay" : "imagery",
    tileSize: TILE_PX,
    bounds: view.bounds,
    minZoom: COARSEST_ZOOM - 0.5,
    minNativeZoom: COARSEST_ZOOM,
    maxNativeZoom: spec.native_zoom - DENSE,
  });
  layer.getTileUrl = ({ x, y, z }) => {
    const side = TILE_PX / 2 ** z;
    return squareUrl(view.root, spec.id, x * side, -y * side, side);
  };
  return layer;
}

function shapes(view, spec) {
  const group = L.featureGroup();
  group.bindTooltip((shape) => element("span", {}, shape.options.tip), { sticky: true });
  const optionsOf = ({ tip, colour }) => ({
    ...spec.style,
    ...(colour && { color: colour }),
    tip,
    interactive: Boolean(tip),
    renderer: view.renderer,
  });
  group.once("add", async () => {
    const features = await fetchJson(`${view.root}json/${spec.id}`);
    if (features) shapesOf(features, optionsOf).forEach((shape) => group.addLayer(shape));
    view.layers.restack();
  });
  return group;
}

function swatch({ style = {}, ramp }) {
  const node = element("span.swatch");
  node.classList.toggle("dashed", Boolean(style.dashArray));
  node.classList.toggle("filled", Boolean(style.fill));
  node.classList.toggle("ramp", Boolean(ramp));
  node.style.color = style.color;
  if (ramp) node.style.background = `linear-gradient(to right, ${ramp})`;
  return node;
}

/** The map's layers, and the legend that switches them. A layer is rebuilt only when its id changes. */
export class Layers {
  constructor(view) {
    this.view = view;
    this.entries = new Map();
    this.rows = element("div");
    this.node = element("details.legend", { open: true }, element("summary", {}, "Layers"), this.rows);
  }

  isShown(name) {
    const spec = this.entries.get(name)?.spec;
    return Boolean(spec) && (this.view.memory.shown[name] ?? spec.shown);
  }

  update(specs) {
    const before = this.entries;
    this.entries = new Map(specs.map((spec) => [spec.name, { spec }]));
    for (const [name, entry] of this.entries) {
      const build = { tiles, shapes }[entry.spec.type];
      const same = before.get(name)?.spec.id === entry.spec.id;
      entry.layer = same ? before.get(name)?.layer : build?.(this.view, entry.spec);
    }
    for (const [name, { layer }] of before) {
      if (layer !== this.entries.get(name)?.layer) layer?.remove();
    }
    this.apply();
    const listed = [...new Map(specs.filter((spec) => spec.label).map((spec) => [spec.switch, spec])).values()];
    const signature = JSON.stringify(listed.map(({ label, style }) => [label, style]));
    if (signature !== this.signature) this.rows.replaceChildren(...listed.map((spec) => this.row(spec)));
    this.signature = signature;
    this.node.hidden = !listed.length;
  }

  row(spec) {
    const onchange = ({ target }) => {
      for (const [name, entry] of this.entries) {
        if (entry.spec.switch === spec.switch) this.view.memory.shown[name] = target.checked;
      }
      this.apply();
      this.restack();
      this.view.remember();
      this.view.map.fire("layerswitch");
    };
    const box = element("input", { type: "checkbox", checked: this.isShown(spec.name), onchange });
    return element("label", {}, box, swatch(spec), spec.label);
  }

  apply() {
    for (const [name, { layer }] of this.entries) {
      if (this.isShown(name)) layer?.addTo(this.view.map);
      else layer?.remove();
    }
  }

  /** All shapes share one canvas, so that each can be pointed at. This puts them back in the order listed. */
  restack() {
    for (const { spec, layer } of [...this.entries.values()].reverse()) {
      if (spec.type === "shapes") layer.bringToBack();
    }
  }
}

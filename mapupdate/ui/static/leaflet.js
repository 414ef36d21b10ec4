import { stylesheet } from "./dom.js";

export * from "../leaflet/leaflet-src.esm.js";

await Promise.all(
  ["../leaflet/leaflet.css", "map.css", "review.css"].map((name) => stylesheet(new URL(name, import.meta.url))),
);

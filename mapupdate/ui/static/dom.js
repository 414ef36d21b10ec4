/** An element from "tag.class.class". Children go in as nodes or plain text, never as HTML. */
export function element(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = Object.assign(document.createElement(tag || "div"), properties);
  node.classList.add(...classes);
  node.append(...children.filter((child) => child != null));
  return node;
}

export function stylesheet(href) {
  return new Promise((onload) => document.head.append(element("link", { rel: "stylesheet", href, onload })));
}

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const distance = (metres) => (metres < 1000 ? `${Math.round(metres)} m` : `${(metres / 1000).toFixed(2)} km`);

/** The JSON at an address. What the server no longer holds comes back as null. */
export async function fetchJson(url) {
  const response = await fetch(url);
  return response.ok ? response.json() : null;
}

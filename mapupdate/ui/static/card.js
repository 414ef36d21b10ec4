import { clamp, element, percent } from "./dom.js";
import { squareUrl } from "./layers.js";
import { sizeOf } from "./table.js";

export const VERDICT_KEYS = { a: "accept", r: "reject", u: "unsure" };
const SVG = "http://www.w3.org/2000/svg";

function reasons({ kind, score, mismatch, new_confidence, old_confidence }, isKept, threshold) {
  const subject = kind === "new_building" ? "building" : "road";
  const sentences = [
    `Its score, ${score.toFixed(2)}, ${isKept ? "reaches" : "is under"} the filter's ${threshold.toFixed(2)}.`,
  ];
  if (new_confidence != null) {
    const before = old_confidence == null ? "" : `, against ${percent(old_confidence)} before`;
    sentences.push(`Confidence in a ${subject} is ${percent(new_confidence)} now${before}.`);
  }
  if (mismatch != null) {
    const look = mismatch >= 0.5 ? "different" : "alike";
    sentences.push(`The dates look ${look} here (mismatch ${mismatch.toFixed(2)}).`);
    if (score < 0.75 * mismatch) sentences.push(`The ${subject} is faint, which lowers the score.`);
    if (score > mismatch + 0.02) sentences.push("It leads to new streets, which raises the score.");
  }
  return sentences.join(" ");
}

function outline(shape, west, north, side) {
  const svg = document.createElementNS(SVG, "svg");
  const line = svg.appendChild(document.createElementNS(SVG, shape.options.fill ? "polygon" : "polyline"));
  const points = shape.getLatLngs().flat(2).map(({ lng, lat }) => `${lng - west},${north - lat}`);
  svg.setAttribute("viewBox", `0 0 ${side} ${side}`);
  line.setAttribute("points", points.join(" "));
  return svg;
}

/** The selected candidate: its crops, why it was kept or pruned, and the verdict buttons. */
export class Card {
  constructor(review) {
    this.review = review;
    this.crops = element("div.crops");
    this.title = element("strong");
    this.state = element("span.state");
    this.why = element("p.why");
    this.buttons = Object.entries(VERDICT_KEYS).map(([key, verdict]) =>
      element(
        `button.${verdict}`,
        { value: verdict, onclick: () => review.judge(verdict) },
        verdict[0].toUpperCase() + verdict.slice(1),
        element("kbd", {}, key),
      ),
    );
    this.undo = element("button", { onclick: () => review.undo() }, "Undo", element("kbd", {}, "z"));
    const close = element("button.close", { ariaLabel: "Close", onclick: () => review.select(null) }, "✕");
    const words = element(
      "div.words",
      {},
      element("header", {}, this.title, this.state, close),
      this.why,
      element("footer", {}, ...this.buttons, this.undo),
    );
    this.node = element("section.card", { hidden: true, ariaLabel: "Selected candidate" }, this.crops, words);
  }

  draw() {
    const { selected, data } = this.review;
    this.node.hidden = !selected;
    if (!selected) return;
    const isKept = this.review.isKept(selected);
    this.title.textContent = `${data.kinds[selected.kind].name}, ${sizeOf(selected)}`;
    this.state.textContent = isKept ? "kept" : "pruned";
    this.node.classList.toggle("pruned", !isKept);
    this.why.textContent = reasons(selected, isKept, this.review.threshold);
    for (const button of this.buttons) button.ariaPressed = button.value === selected.verdict;
    this.undo.disabled = !data.undoable;
    const layers = [data.images.old, data.images.new, data.kinds[selected.kind].heatmap];
    if (this.pictured !== `${selected.id}${layers}`) this.picture(selected, layers);
    this.pictured = `${selected.id}${layers}`;
  }

  picture({ shape }, [before, after, heatmap]) {
    const box = shape.getBounds();
    const extent = Math.max(box.getEast() - box.getWest(), box.getNorth() - box.getSouth());
    const side = Math.round(clamp(1.2 * extent + 20, 56, 2000));
    const [west, north] = [box.getCenter().lng - side / 2, box.getCenter().lat + side / 2].map(Math.round);
    const crop = (caption, ...ids) =>
      element(
        "figure",
        {},
        ...ids.map((id) => element("img", { alt: caption, src: squareUrl(this.review.view.root, id, west, north, side) })),
        outline(shape, west, north, side),
        element("figcaption", {}, caption),
      );
    const crops = [crop("Old", before), crop("New", after)];
    this.crops.replaceChildren(...crops, ...(heatmap ? [crop("Mismatch", after, heatmap)] : []));
  }
}

import { element } from "./dom.js";

const BINS = 25;

/** A threshold from 0 to 1. `onDrag` hears every move and `onRelease` the last. */
export class Slider {
  constructor({ name, symbol, help, onDrag, onRelease }) {
    this.output = element("output");
    this.input = element("input", { type: "range", min: 0, max: 1, step: 0.01, ariaLabel: symbol });
    this.input.oninput = () => {
      this.isDragged = true;
      this.output.textContent = this.value.toFixed(2);
      onDrag?.();
    };
    this.input.onchange = () => {
      this.isDragged = false;
      onRelease();
    };
    this.input.onpointerup = () => (this.isDragged = false);
    const title = element("span", {}, `${name} `, element("small", {}, `(${symbol})`));
    this.node = element("label.slider", { title: help }, title, this.output, this.input);
  }

  get value() {
    return this.input.valueAsNumber;
  }

  set value(value) {
    if (this.isDragged) return;
    this.input.value = value;
    this.output.textContent = this.value.toFixed(2);
  }
}

/** How many candidates have each score. Heights go by the square root, so that rare scores show. */
export class Histogram {
  constructor() {
    this.bars = Array.from({ length: BINS }, () => element("i"));
    this.shade = element("b");
    this.node = element("div.histogram", { role: "img", ariaLabel: "Histogram of scores" }, ...this.bars, this.shade);
  }

  count(scores) {
    const counts = Array(BINS).fill(0);
    for (const score of scores) counts[Math.min(BINS - 1, Math.floor(score * BINS))] += 1;
    const most = Math.max(1, ...counts);
    counts.forEach((count, bin) => (this.bars[bin].style.height = `${100 * Math.sqrt(count / most)}%`));
  }

  cutAt(threshold) {
    this.shade.style.width = `${100 * threshold}%`;
  }
}

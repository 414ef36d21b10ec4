import { element, percent } from "./dom.js";
import { Histogram, Slider } from "./sliders.js";

/** The numbers and controls beside the map. */
export class Panel {
  constructor(review, table) {
    this.review = review;
    const onRelease = () => review.report();
    this.sliders = {
      filter: new Slider({
        name: "Keep scores from",
        symbol: "T_filter",
        help: "Candidates that score less are pruned. Raise it for fewer false changes.",
        onDrag: () => review.refilter(),
        onRelease,
      }),
      new: new Slider({
        name: "Road now",
        symbol: "T_new",
        help: "How sure the network must be of a road in the new image. Lower it to trace fainter roads.",
        onRelease,
      }),
      old: new Slider({
        name: "No road before",
        symbol: "T_old",
        help: "Tracing stops where the network is this sure of a road in the old image. Raise it to trace more.",
        onRelease,
      }),
    };
    this.histogram = new Histogram();
    this.sliders.filter.input.before(this.histogram.node);
    this.tabs = element("div.tabs", { role: "tablist" });
    this.accuracy = element("div.accuracy");
    this.target = element("select", { ariaLabel: "Precision to aim for", onchange: () => this.suggest() });
    this.advice = element("span");
    const aim = element("div.aim", {}, "For ", this.target, " precision: ", this.advice);
    const tracing = element("div.tracing", {}, this.sliders.new.node, this.sliders.old.node);
    this.node = element("aside.panel", {}, this.tabs, this.accuracy, this.sliders.filter.node, tracing, table.node, aim);
  }

  get thresholds() {
    return Object.fromEntries(Object.entries(this.sliders).map(([name, slider]) => [name, slider.value]));
  }

  set thresholds(values) {
    for (const name in values) this.sliders[name].value = values[name];
  }

  /** Tabs that double as the headline numbers. */
  build({ kinds, precisions, can_retrace }) {
    this.sliders.new.input.disabled = this.sliders.old.input.disabled = !can_retrace;
    if (this.numbers) return;
    this.numbers = {};
    for (const [kind, { colour }] of Object.entries(kinds)) {
      const [big, small] = [element("strong"), element("span")];
      const tab = element("button", { role: "tab", value: kind, onclick: () => this.review.listKind(kind) }, big, small);
      tab.style.setProperty("--kind", colour);
      this.tabs.append(tab);
      this.numbers[kind] = { tab, big, small };
    }
    this.target.append(...precisions.map((share, index) => new Option(percent(share), index)));
    this.target.value = 1;
  }

  draw() {
    const { review } = this;
    for (const [kind, { tab, big, small }] of Object.entries(this.numbers)) {
      const all = review.candidates[kind];
      const kept = all?.filter((candidate) => review.isKept(candidate)) ?? [];
      const km = kept.reduce((sum, { length_m }) => sum + length_m, 0) / 1000;
      const name = `${review.data.kinds[kind].name.toLowerCase()}${kept.length === 1 ? "" : "s"}`;
      const isCounted = kind === "new_building";
      big.textContent = !all ? "–" : isCounted ? kept.length.toLocaleString("en") : `${km.toFixed(2)} km`;
      small.textContent = !all || isCounted ? name : `${kept.length.toLocaleString("en")} ${name}`;
      tab.ariaSelected = kind === review.kind;
    }
    this.histogram.cutAt(review.threshold);
    const rates = review.rates[review.kind]?.[Math.round(100 * review.threshold)];
    const rate = (name, share, title) => element("span", { title }, `${name} `, element("strong", {}, percent(share)));
    const measured = [
      rate("Precision", rates?.[0], "How much of what is kept is right"),
      rate("Recall", rates?.[1], "How much of the true change is kept"),
      element("small", {}, review.data.truth),
    ];
    const absent = element("small", {}, review.candidates[review.kind] ? "No truth to score these against." : "");
    this.accuracy.replaceChildren(...(review.data.kinds[review.kind].rates ? measured : [absent]));
  }

  suggest() {
    const { suggestions } = this.review.data.kinds[this.review.kind];
    const value = suggestions?.[this.target.value];
    const onclick = () => {
      this.sliders.filter.value = value;
      this.review.refilter();
      this.review.report();
    };
    const lacking = suggestions ? "no filter gets there yet" : "judge a few candidates";
    this.advice.replaceChildren(
      value == null ? element("small", {}, lacking) : element("button", { onclick }, `Set filter to ${value.toFixed(2)}`),
    );
  }
}

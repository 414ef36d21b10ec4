import { clamp, distance, element } from "./dom.js";

const ROW_PX = 28;
const VERDICT_WORDS = { accept: "✓ Accepted", reject: "✕ Rejected", unsure: "? Unsure" };
const COLUMNS = { Size: (row) => row.length_m ?? row.area_m2, Score: (row) => row.score, Verdict: (row) => row.verdict };

export const sizeOf = (row) => (row.length_m == null ? `${Math.round(row.area_m2)} m²` : distance(row.length_m));

/** The sortable list of candidates. Only the rows in sight exist, so thousands cost no more than ten. */
export class Table {
  constructor(review) {
    this.review = review;
    this.rows = [];
    this.order = { column: "Score", sign: -1 };
    this.headers = Object.keys(COLUMNS).map((name) => element("button", { onclick: () => this.sortBy(name) }, name));
    this.body = element("div.rows", { role: "listbox", ariaLabel: "Candidates" });
    this.scroller = element("div.scroller", { onscroll: () => this.draw() }, this.body);
    this.empty = element("p.empty");
    const head = element("div.head", {}, element("span", {}, "Filter"), ...this.headers);
    this.node = element("div.table", {}, head, this.empty, this.scroller);
    // Rows are redrawn at any time, so a click could begin on one element and end on another.
    this.body.onpointerup = ({ target }) => {
      const row = target.closest(".row")?.candidate;
      if (row) review.select(row, { reveal: true });
    };
  }

  sortBy(column) {
    this.order = { column, sign: column === this.order.column ? -this.order.sign : -1 };
    this.scroller.scrollTop = 0;
    this.list(this.rows, this.empty.textContent);
  }

  list(rows, whenEmpty) {
    const { column, sign } = this.order;
    const key = COLUMNS[column];
    this.rows = rows.toSorted((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
    for (const header of this.headers) header.dataset.sign = header.textContent === column ? sign : "";
    Object.assign(this.empty, { textContent: whenEmpty, hidden: rows.length > 0 });
    this.body.style.height = `${rows.length * ROW_PX}px`;
    this.draw();
  }

  draw() {
    const first = Math.floor(this.scroller.scrollTop / ROW_PX);
    const inSight = this.rows.slice(first, first + Math.ceil(innerHeight / ROW_PX));
    this.body.style.paddingTop = `${first * ROW_PX}px`;
    this.body.replaceChildren(...inSight.map((row) => this.line(row)));
  }

  line(candidate) {
    const state = this.review.isKept(candidate) ? "kept" : "pruned";
    return element(
      `div.row.${state}`,
      { role: "option", ariaSelected: candidate === this.review.selected, candidate },
      element("span.state", {}, state),
      element("span", {}, sizeOf(candidate)),
      element("span", {}, candidate.score.toFixed(2)),
      element(`span.${candidate.verdict || "unjudged"}`, {}, VERDICT_WORDS[candidate.verdict] ?? ""),
    );
  }

  scrollTo(row) {
    const top = this.rows.indexOf(row) * ROW_PX;
    const { scrollTop, clientHeight } = this.scroller;
    this.scroller.scrollTop = clamp(scrollTop, top + ROW_PX - clientHeight, top);
    this.draw();
  }

  beside(row, step) {
    return this.rows[this.rows.indexOf(row) + step];
  }
}

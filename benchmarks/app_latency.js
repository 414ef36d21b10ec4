// Runs inside the page for app_latency.py, so that the times leave out the test driver. All are in milliseconds.
window.probe = { filter: [], retrace: [] };

const afterPaint = (then) =>
  requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => then(performance.now());
    port2.postMessage(null);
  });

let releasedAt = null;
addEventListener("input", ({ target, timeStamp }) => {
  if (target.ariaLabel === "T_filter") afterPaint((now) => probe.filter.push(now - timeStamp));
  else releasedAt = timeStamp;
});

document.addEventListener(
  "load",
  ({ target }) => target.closest?.(".imagery") && afterPaint((now) => (probe.imagery ??= now)),
  true,
);

new MutationObserver(([{ target }]) => {
  if (!target.dataset.new_road) return;
  afterPaint((now) => (releasedAt === null ? (probe.candidates ??= now) : probe.retrace.push(now - releasedAt)));
}).observe(document, { subtree: true, attributeFilter: ["data-new_road"] });

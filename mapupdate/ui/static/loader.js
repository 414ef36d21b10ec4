// Streamlit sends this file with every message, so it only loads the real modules, once.
export default function mount({ parentElement, data, setStateValue }) {
  // Streamlit's own assets resolve against the address that the page was loaded at, under any proxy.
  const root = new URL(data.root, performance.getEntriesByType("navigation")[0].name);
  parentElement.view ??= import(`${root}${data.entry}`).then((module) => module.create(parentElement, root));
  const view = parentElement.view;
  view.then((ready) => ready.update(data, setStateValue));
  return () => view.then((ready) => parentElement.isConnected || ready.remove());
}

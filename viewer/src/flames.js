// flames.js: the tab of flame graphs.
/** @import {FlameData, Pane} from "./types.js" */
/** @import {Dictionary} from "./dictionary.js" */
import { button, element, emptyState, fill, markCurrent } from "./dom.js";
import { searchBox, tabLink, toggleButton } from "./dom.js";
import { FlameGraph } from "./flame_graph.js";
import { legend } from "./theme.js";

/** @param {FlameData[]} flames @param {Dictionary} dictionary @returns {Pane} */
export function flamesPane(flames, dictionary) {
  if (!flames.length) {
    return { element: emptyState("No flame graph", "There are no stacks to draw.") };
  }
  let current = 0;
  let isInverted = false;
  /** @type {FlameGraph[]} */
  const graphs = [];
  const graph = () =>
    (graphs[2 * current + +isInverted] ??= new FlameGraph(flames[current], isInverted, dictionary));
  const links = flames.map(({ title, view }) => tabLink(title, "flames", { view }));
  const status = element("span", { class: "muted", role: "status" });
  const search = searchBox("Search frames", () => {
    status.textContent = graph().search(search.value);
  });
  const key = element("div", { class: "end" });
  const holder = element("div", { class: "pane" });
  const refresh = () => {
    markCurrent(links, links[current]);
    fill(key, [legend(graph().paintsInUse())]);
    fill(holder, [graph().element]);
    status.textContent = graph().search(search.value);
  };
  const invert = toggleButton("Invert", "Start from the innermost frames (I)", (isOn) => {
    isInverted = isOn;
    refresh();
  });
  const toolbar = element("div", { class: "toolbar" },
    element("nav", { class: "segments", "aria-label": "Flame graphs" }, ...links),
    invert, button("Reset zoom", "Show all (Esc)", () => graph().zoom(0)), search, status, key);
  return {
    element: element("div", { class: "pane" }, toolbar, holder),
    show(query) {
      const asked = flames.findIndex((flame) => flame.view === query.get("view"));
      if (asked >= 0) {
        current = asked;
        search.value = query.get("find") ?? "";
      }
      refresh();
    },
    handleKey(event) {
      if (event.key === "i") invert.click();
      return event.key === "i" || graph().handleKey(event);
    },
  };
}

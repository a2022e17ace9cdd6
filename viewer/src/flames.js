// flames.js: the tab of flame graphs.
/** @import {FlameData, Pane} from "./types.js" */
/** @import {Dictionary} from "./dictionary.js" */
import { button, element, emptyState, fill, markCurrent } from "./dom.js";
import { searchBox, tabLink, toggleButton } from "./dom.js";
import { FlameGraph } from "./flame_graph.js";
import { report } from "./page_data.js";
import { legend } from "./theme.js";

class Flames {
  /** @param {FlameData[]} flames @param {Dictionary} dictionary */
  constructor(flames, dictionary) {
    this.flames = flames;
    this.dictionary = dictionary;
    this.current = 0;
    this.isInverted = false;
    /** Each keeps its zoom. @type {Map<string, FlameGraph>} */
    this.graphs = new Map();
    this.links = flames.map(({ title, view }) => tabLink(title, "flames", { view }));
    this.status = element("span", { class: "muted", role: "status" });
    this.search = searchBox("Search frames", () => this.find());
    this.invert = toggleButton("Invert", "Start from the innermost frames (I)", (isOn) => {
      this.isInverted = isOn;
      this.refresh();
    });
    this.only = element("select", { "aria-label": "Kind of time" });
    this.only.addEventListener("change", () => this.refresh());
    this.key = element("div", { class: "end" });
    this.holder = element("div", { class: "pane" });
    const toolbar = element("div", { class: "toolbar" },
      element("nav", { class: "segments", "aria-label": "Flame graphs" }, ...this.links),
      this.only, this.invert, button("Reset zoom", "Show all (Esc)", () => this.graph.zoom(0)),
      this.search, this.status, this.key);
    this.element = element("div", { class: "pane" }, toolbar, this.holder);
    this.choose(0);
  }

  get graph() {
    const only = this.only.value === "" ? null : Number(this.only.value);
    const state = [this.current, this.isInverted, only].join();
    const graph = this.graphs.get(state) ??
      new FlameGraph(this.flames[this.current], this.isInverted, only, this.dictionary);
    this.graphs.set(state, graph);
    return graph;
  }

  /** @param {number} position */
  choose(position) {
    const { paints } = this.flames[position];
    this.current = position;
    markCurrent(this.links, this.links[position]);
    fill(this.only, [element("option", { value: "" }, "All time"), ...paints.map((paint) =>
      element("option", { value: `${paint}` }, report.paints[paint].label))]);
    this.only.hidden = paints.length < 2 || Boolean(report.is_diff);
  }

  find() {
    this.status.textContent = this.graph.search(this.search.value);
  }

  refresh() {
    fill(this.key, [legend(this.graph.paintsInUse())]);
    fill(this.holder, [this.graph.element]);
    this.find();
  }

  /** @param {URLSearchParams} query */
  show(query) {
    const asked = this.flames.findIndex((flame) => flame.view === query.get("view"));
    if (asked >= 0) {
      this.choose(asked);
      this.search.value = query.get("find") ?? "";
    }
    this.refresh();
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    if (event.key === "i") this.invert.click();
    return event.key === "i" || this.graph.handleKey(event);
  }
}

/** @param {FlameData[]} flames @param {Dictionary} dictionary @returns {Pane} */
export function flamesPane(flames, dictionary) {
  if (flames.length) return new Flames(flames, dictionary);
  return { element: emptyState("No flame graph", "There are no stacks to draw.") };
}

// timeline_search.js: finds slices by name, and steps through them in order of time.
/** @import {Row, Slice} from "./lanes.js" */
/** @import {Timeline} from "./timeline.js" */
import { element, searchBox } from "./dom.js";
import { formatCount, formatCounted } from "./format.js";
import { firstAbove } from "./lanes.js";

export class TimelineSearch {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    /** The positions of each row's matches. @type {Map<Row, number[]>} */
    this.matches = new Map();
    /** All of them by time, once they are first stepped through. @type {Slice[] | null} */
    this.ordered = null;
    this.position = -1;
    this.isActive = false;
    this.status = element("span", { class: "muted", role: "status" });
    this.input = searchBox("Search slices", () => this.find());
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
    });
  }

  find() {
    const { dictionary, list, surface } = this.timeline;
    this.isActive = this.input.value !== "";
    this.matches.clear();
    this.ordered = null;
    this.position = -1;
    let count = 0;
    const names = this.isActive ? dictionary.matchNames(this.input.value) : [];
    for (const row of list.lanes.flatMap((lane) => lane.rows)) {
      /** @type {number[]} */
      const found = [];
      row.data.name?.forEach((name, index) => names[name] && found.push(index));
      this.matches.set(row, found);
      if (row.lane.data.role !== "path") count += found.length;
    }
    const words = `${formatCounted(count, "match", "matches")}; Enter for next`;
    this.status.textContent = !this.isActive ? "" : count ? words : "No match";
    surface.invalidate();
  }

  /**
   * Whether a slice from `first` to before `next` matches. All do while nothing is sought.
   * @param {Row} row @param {number} first @param {number} next
   */
  hasMatch(row, first, next) {
    if (!this.isActive) return true;
    const found = this.matches.get(row) ?? [];
    return found[firstAbove(found, first - 1)] < next;
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.ordered ??= [...this.matches]
      .filter(([row]) => row.lane.data.role !== "path")
      .flatMap(([row, found]) => found.map((index) => ({ row, index })))
      .sort((left, right) => left.row.starts[left.index] - right.row.starts[right.index]);
    const count = this.ordered.length;
    if (!count) return;
    this.position = (Math.max(this.position + direction, -1) + count) % count;
    this.status.textContent = `${formatCount(this.position + 1)} of ${formatCount(count)}`;
    this.timeline.reveal(this.ordered[this.position]);
  }
}

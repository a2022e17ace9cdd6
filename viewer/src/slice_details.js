// slice_details.js: what the drawer under the timeline says of the selected slice.
/** @import {Child} from "./dom.js" */
/** @import {Particulars} from "./types.js" */
/** @import {Slice} from "./lanes.js" */
/** @import {Timeline} from "./timeline.js" */
import { button, element, fieldList, fill } from "./dom.js";
import { formatAmount, formatCounted, formatInstant, formatShare } from "./format.js";
import { report } from "./page_data.js";
import { kindLabel, swatch } from "./theme.js";

const STACK_TITLES = new Map([
  ["stream", "Launch stack"], ["path", "Launch stack"], ["idle", "Launch stack"],
  ["locks", "What the holder was doing"],
]);

/** @param {Timeline} timeline @param {Slice} slice */
function sliceLink(timeline, slice) {
  const name = timeline.dictionary.short(slice.row.get("name", slice.index));
  const made = button(name, "Select it", () => timeline.reveal(slice));
  made.className = "link name";
  return made;
}

/** @param {Timeline} timeline @param {Slice} slice @returns {[string, Child][]} */
function linkFields(timeline, slice) {
  const { row, index } = slice;
  const { role } = row.lane.data;
  const linked = !row.get("merged", index) && timeline.list.linkOf(slice);
  if (linked && role === "stream") {
    const lead = formatAmount(row.get("link_lead", index), report.unit);
    return [["launched by", sliceLink(timeline, linked)], ["since launch", lead]];
  }
  if (linked) return [[role === "idle" ? "ended by" : "goes through", sliceLink(timeline, linked)]];
  const launched = timeline.arrows.map(([, to]) => to);
  if (!launched.length) return [];
  const rest = launched.length > 1 && ` and ${formatCounted(launched.length - 1, "other")}`;
  return [["launched", element("span", {}, sliceLink(timeline, launched[0]), rest)]];
}

/** @param {Timeline} timeline @param {Slice} slice @param {Particulars} particulars */
function sliceFields(timeline, slice, particulars) {
  const { row, index } = slice;
  const { dictionary } = timeline;
  const [name, length, merged] = [row.get("name", index), row.get("length", index),
    row.get("merged", index)];
  /** @type {[string, Child][]} */
  const fields = [
    ["start", formatInstant(row.starts[index], 1, report.unit)],
    ["length", row.lane.data.role !== "marks" && formatAmount(length, report.unit)],
    ["merged", merged > 0 && `${formatCounted(merged + 1, "slice")}, too short to keep apart ` +
      "in this page. The name is that of the longest."],
    ...linkFields(timeline, slice),
    ["lane", `${row.lane.data.group} / ${row.lane.data.title}`],
    ...particulars.fields ?? [],
    ["whole name", dictionary.whole(name) !== dictionary.short(name) && dictionary.whole(name)],
  ];
  return fieldList(fields.filter(([, value]) => value));
}

/** @param {Timeline} timeline @param {Slice} slice @param {Particulars} particulars */
function hostActivity({ dictionary }, { row, index }, { host = [], more_stacks: more }) {
  const items = host.map(([stack, paint, syscall, time]) => {
    const { name, label } = report.paints[paint];
    const state = syscall ? `${label} in ${dictionary.short(syscall)}` : label;
    return element("details", {},
      element("summary", {},
        element("strong", {}, formatShare(time / row.get("length", index))),
        element("span", { class: "muted" }, formatAmount(time, report.unit)),
        name !== "stateless" && element("span", {}, swatch(paint), state),
        element("span", { class: "name" }, dictionary.summarize(stack) || "(no stack was seen)")),
      dictionary.stackList(stack));
  });
  items[0].open = items.length === 1;
  const rest = more ? `and ${formatCounted(more, "smaller stack")}` : "";
  return element("div", {}, element("h3", {}, "What the host was doing"), ...items,
    element("p", { class: "muted" }, rest));
}

/** @param {Timeline} timeline @param {Slice} slice */
export function sliceDetails(timeline, slice) {
  const { row, index } = slice;
  const { dictionary, data } = timeline;
  const particulars = data.particulars[row.get("particulars", index)];
  const [name, stack] = [dictionary.short(row.get("name", index)), row.get("stack", index)];
  const stackTitle = STACK_TITLES.get(row.lane.data.role) ?? "Stack";
  const context = particulars.host?.length ? hostActivity(timeline, slice, particulars)
    : stack > 0 && element("div", {}, element("h3", {}, stackTitle), dictionary.stackList(stack));
  return [
    element("header", {},
      element("h2", { class: "name" }, name),
      kindLabel(row.get("paint", index), name),
      element("span", { class: "end" }),
      button("Zoom to it", "F", () => timeline.focus()),
      button("Close", "Esc", () => timeline.select(null))),
    fill(element("div", { class: "halves" }), [
      element("div", {}, sliceFields(timeline, slice, particulars)),
      context,
    ]),
  ];
}

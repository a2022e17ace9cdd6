// key_help.js: the dialog that lists the keys.
import { button, element, fieldList } from "./dom.js";

/** @type {Record<string, [string, string][]>} */
const KEY_HELP = {
  Everywhere: [
    ["1 2 3 4", "Switch tab"],
    ["/", "Search; Esc leaves the box"],
    ["?", "This list"],
  ],
  Timeline: [
    ["W S", "Zoom at the pointer; also Ctrl and the wheel"],
    ["A D", "Pan; also drag, or Shift and the wheel"],
    ["Shift drag", "Measure a range, and zoom to it"],
    ["Arrows", "Select a neighbouring slice"],
    ["F", "Zoom to the selection; also double click"],
    ["C", "Highlight the critical path"],
    ["0", "Show all"],
    ["Esc", "Clear the selection"],
  ],
  "Flame graphs": [
    ["Arrows", "Choose a frame"],
    ["Enter", "Zoom to it; also click"],
    ["I", "Invert"],
    ["Esc", "Show all"],
  ],
};

export function keyHelpDialog() {
  const dialog = element("dialog", { "aria-label": "Keys" });
  const close = button("Close", "Esc", () => dialog.close());
  dialog.append(element("header", { class: "spread" }, element("h2", {}, "Keys"), close));
  for (const [title, keys] of Object.entries(KEY_HELP)) {
    dialog.append(element("h3", {}, title), fieldList(keys));
  }
  return dialog;
}

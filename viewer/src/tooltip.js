// tooltip.js: the one box that follows the pointer.
/** @import {Child} from "./dom.js" */
import { element, fill } from "./dom.js";

const TOOLTIP_OFFSET = 14;
const tooltip = document.createElement("div");

/** @param {MouseEvent} event @param {string} title @param {Child[]} lines */
export function showTooltip(event, title, ...lines) {
  tooltip.className = "tooltip";
  const rest = lines.map((line) => line && element("div", {}, line));
  document.body.append(fill(tooltip, [element("strong", { class: "name" }, title), ...rest]));
  const below = event.clientY + TOOLTIP_OFFSET;
  const above = event.clientY - TOOLTIP_OFFSET - tooltip.offsetHeight;
  const x = Math.min(event.clientX + TOOLTIP_OFFSET, innerWidth - tooltip.offsetWidth - 8);
  const y = below + tooltip.offsetHeight < innerHeight ? below : above;
  tooltip.style.transform = `translate(${Math.max(x, 0)}px, ${Math.max(y, 0)}px)`;
}

export function hideTooltip() {
  tooltip.remove();
}

// dictionary.js: names, frames and stacks by number.
/** @import {DictionaryData} from "./types.js" */
import { element, fill } from "./dom.js";
import { formatCounted } from "./format.js";

const MOST_FRAMES_LISTED = 500;

export class Dictionary {
  /** @param {DictionaryData} data */
  constructor(data) {
    this.data = data;
  }

  /** @param {number} name */
  whole(name) {
    return this.data.names[name];
  }

  /** Without template arguments and parameters. @param {number} name */
  short(name) {
    return this.data.short_names[name] || this.data.names[name];
  }

  /** @param {number} frame */
  functionOf(frame) {
    return this.data.frames[frame][0];
  }

  /** @param {number} frame */
  paintOf(frame) {
    return this.data.frames[frame][4];
  }

  /** The frame's source line, else its module. @param {number} frame */
  placeOf(frame) {
    const [, module, file, line] = this.data.frames[frame];
    const parts = this.whole(file || module).split("/");
    const name = parts.slice(parts.at(-1) === "__init__.py" ? -2 : -1).join("/");
    return file && line ? `${name}:${line}` : name;
  }

  /** Innermost first. @param {number} stack @param {number} limit */
  framesOf(stack, limit = Infinity) {
    const frames = [];
    for (let at = stack; at && frames.length < limit; at = this.data.stack_parents[at]) {
      frames.push(this.data.stack_frames[at]);
    }
    return frames;
  }

  /** On one line: the innermost calls, and then the user's own. @param {number} stack */
  summarize(stack) {
    const { stack_sites: sites, stack_parents: parents } = this.data;
    const names = (/** @type {number} */ from, /** @type {number} */ limit) =>
      this.framesOf(from, limit).filter((frame, at) => !at || !this.data.frames[frame][5])
        .map((frame) => this.short(this.functionOf(frame)));
    const site = sites[stack];
    const isNear = [stack, parents[stack], parents[parents[stack]]].includes(site);
    return (isNear ? names(stack, 8) : [...names(stack, 2), "…", ...names(site, 5)]).join(" ← ");
  }

  /** For each name, whether it contains `text`, in either case. @param {string} text */
  matchNames(text) {
    const wanted = text.toLowerCase();
    return this.data.names.map((name, id) =>
      [name, this.short(id)].some((form) => form.toLowerCase().includes(wanted)));
  }

  /** For each stack, whether one of its functions matches. @param {boolean[]} matchedNames */
  matchStacks(matchedNames) {
    const { stack_parents: parents, stack_frames: frames } = this.data;
    const matched = [false];
    for (let stack = 1; stack < parents.length; stack++) {
      matched.push(matched[parents[stack]] || matchedNames[this.functionOf(frames[stack])]);
    }
    return matched;
  }

  /** @param {number} stack */
  stackList(stack) {
    const frames = this.framesOf(stack);
    const items = frames.slice(0, MOST_FRAMES_LISTED).map((frame) => {
      const name = this.functionOf(frame);
      return element("li", { title: this.whole(name) },
        element("span", { class: "name" }, this.short(name)),
        element("span", { class: "muted" }, this.placeOf(frame)));
    });
    const rest = frames.length - items.length;
    if (rest) items.push(element("li", { class: "muted" }, formatCounted(rest, "outer frame")));
    return fill(element("ol", { class: "stack" }), items);
  }
}

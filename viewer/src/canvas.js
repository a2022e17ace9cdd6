// canvas.js: a canvas that fills its box, stays sharp, and redraws at most once a frame.
/** @import {Palette} from "./theme.js" */
import { element } from "./dom.js";
import { readPalette } from "./theme.js";

const LABEL_PADDING = 4;
const NARROWEST_LABEL = 20;
const FEWEST_LETTERS = 4;

export class Surface {
  /** @param {string} label @param {() => void} draw */
  constructor(label, draw) {
    this.canvas = element("canvas", { role: "img", "aria-label": label });
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.draw = draw;
    /** @type {Palette} */
    this.palette = readPalette();
    this.isPending = false;
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    addEventListener("themechange", () => {
      this.palette = readPalette();
      this.invalidate();
    });
  }

  get width() {
    return this.canvas.clientWidth;
  }

  get height() {
    return this.canvas.clientHeight;
  }

  invalidate() {
    if (this.isPending) return;
    this.isPending = true;
    requestAnimationFrame(() => {
      this.isPending = false;
      this.redraw();
    });
  }

  redraw() {
    const { canvas, context, width, height } = this;
    if (!width || !height) return;
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) {
      [canvas.width, canvas.height] = [across, down];
    }
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.globalAlpha = 1;
    context.font = this.palette.font;
    context.textRendering = "optimizeSpeed"; // Ligatures would rewrite names such as 0x10.
    context.textBaseline = "middle";
    this.box(this.palette.surface, 0, 0, width, height);
    this.draw();
  }

  /**
   * @param {string} color
   * @param {number} x @param {number} y @param {number} width @param {number} height
   */
  box(color, x, y, width, height, opacity = 1) {
    this.context.fillStyle = color;
    this.context.globalAlpha = opacity;
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height */
  outline(x, y, width, height) {
    this.context.strokeStyle = this.palette.text;
    this.context.lineWidth = 2;
    this.context.strokeRect(x, y, width, height);
  }

  /**
   * Writes as much of `text` as fits, and then `aside` faintly if all of that fits too.
   * @param {string} text @param {number} x @param {number} middle @param {number} width
   */
  label(text, x, middle, width, color = this.palette.label, aside = "") {
    if (width < NARROWEST_LABEL) return;
    const room = width - 2 * LABEL_PADDING;
    let kept = Math.min(text.length, Math.ceil(room / 3));
    const cut = () => (kept < text.length ? `${text.slice(0, kept)}…` : text);
    for (let needed; kept > 1 && (needed = this.context.measureText(cut()).width) > room; ) {
      kept = Math.min(kept - 1, Math.floor((kept * room) / needed));
    }
    if (kept < Math.min(text.length, FEWEST_LETTERS)) return;
    this.context.fillStyle = color;
    this.context.fillText(cut(), x + LABEL_PADDING, middle + 0.5);
    if (!aside || kept < text.length) return;
    const [used, more] = [`${text}   `, aside].map((part) => this.context.measureText(part).width);
    if (used + more > room) return;
    this.context.globalAlpha = 0.65;
    this.context.fillText(aside, x + LABEL_PADDING + used, middle + 0.5);
    this.context.globalAlpha = 1;
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const bounds = this.canvas.getBoundingClientRect();
    return { x: event.clientX - bounds.left, y: event.clientY - bounds.top };
  }
}

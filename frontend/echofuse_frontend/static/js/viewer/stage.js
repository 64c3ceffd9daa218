// The picture with a contour over it, and handles that reshape the contour by pointer or arrow keys.
// Events: "pick" (detail: a segment's number), "grab" when a handle is taken, "draw" and "nudge" (detail: the contour).

import { place, shape } from "../dom.js";
import { handleIndices, outside, pulled, stretch } from "./geometry.js";

const ROOM_AROUND_ZOOM = 1.45;
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const path = (points) => points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

export class Stage extends EventTarget {
  #contour = null;
  #segments = [];
  #handles = [];
  #unit = 1;
  #focus = null;

  constructor(root) {
    super();
    this.root = root;
    this.canvas = root.querySelector("canvas");
    this.svg = root.querySelector("svg");
    this.line = shape("polyline", { class: "wall" });
    this.guideLayer = shape("g", { class: "guides" });
    this.segmentLayer = shape("g");
    this.handleLayer = shape("g", { class: "handles" });
    this.svg.append(this.guideLayer, this.line, this.segmentLayer, this.handleLayer);
    new ResizeObserver(() => this.#fit()).observe(root);
  }

  /** The size that contours are measured in. `aspect` is a pixel's height over its width. */
  setSize(width, height, aspect = 1) {
    this.size = { width, height, aspect };
    this.#fit();
  }

  clear() {
    delete this.root.dataset.ready;
    this.setSegments([]);
    this.showContour(null);
  }

  /** Fill the stage with what these contours sweep, or with the whole picture. Returns whether it is zoomed. */
  zoomTo(contours) {
    const points = contours?.flat().filter(([x]) => x !== null) ?? [];
    const span = (axis) => points.reduce(([a, b], p) => [Math.min(a, p[axis]), Math.max(b, p[axis])], [Infinity, 0]);
    this.#focus = points.length ? [span(0), span(1)] : null;
    this.#fit();
    return this.zoomed;
  }

  get zoomed() {
    return this.#focus !== null;
  }

  showPicture(picture) {
    if (this.canvas.width !== picture.width || this.canvas.height !== picture.height) {
      Object.assign(this.canvas, { width: picture.width, height: picture.height });
    }
    this.canvas.getContext("2d").drawImage(picture, 0, 0);
    this.root.dataset.ready = "true";
  }

  /** Each segment has a number, a label, a colour, `start` and `end` along the contour, and `dimmed`. */
  setSegments(segments) {
    this.#segments = segments.map((segment) => {
      const group = shape("g", { class: "segment", "data-segment": segment.number });
      const [line, text] = [shape("polyline", { stroke: segment.colour }), shape("text")];
      text.textContent = segment.label;
      group.classList.toggle("dimmed", segment.dimmed);
      group.append(line, text);
      group.addEventListener("click", () => this.#emit("pick", segment.number));
      return { ...segment, group, line, text };
    });
    this.segmentLayer.replaceChildren(...this.#segments.map(({ group }) => group));
    this.showContour(this.#contour);
  }

  highlight(number) {
    for (const segment of this.#segments) segment.group.classList.toggle("picked", segment.number === number);
  }

  setEditable(editable) {
    this.root.classList.toggle("editable", editable);
  }

  showContour(contour) {
    if (this.dragging) return;
    this.#draw(contour);
  }

  /** Thin lines that cannot be edited, such as the other chamber. */
  showGuides(contours) {
    this.guideLayer.replaceChildren(...contours.map((contour) => shape("polyline", { points: path(contour) })));
  }

  #draw(contour) {
    this.#contour = contour;
    this.svg.classList.toggle("bare", !contour);
    if (!contour) return;
    this.line.setAttribute("points", path(contour));
    for (const { line, text, start, end } of this.#segments) {
      line.setAttribute("points", path(stretch(contour, start, end)));
      const [x, y] = outside(contour, (start + end) / 2, 26 * this.#unit);
      place(text, { x, y, "font-size": 13 * this.#unit });
    }
    const indices = handleIndices(contour);
    if (indices.length !== this.#handles.length) {
      this.#handles = indices.map((_, k) => this.#handle(k, indices.length));
      this.handleLayer.replaceChildren(...this.#handles);
    }
    indices.forEach((index, k) => {
      place(this.#handles[k], { cx: contour[index][0], cy: contour[index][1], r: 3.5 * this.#unit });
    });
  }

  #handle(k, count) {
    const label = `Contour point ${k + 1} of ${count}. Arrow keys move it.`;
    const handle = shape("circle", { tabindex: 0, role: "button", "aria-label": label });
    const index = () => handleIndices(this.#contour)[k];
    handle.addEventListener("pointerdown", (down) => {
      this.#emit("grab");
      const [before, from] = [this.#contour, this.#inImage(down)];
      const listening = new AbortController();
      const options = { signal: listening.signal };
      const move = (event) => {
        const to = this.#inImage(event);
        this.#draw(this.#within(pulled(before, index(), [to.x - from.x, to.y - from.y])));
      };
      const release = () => {
        listening.abort();
        this.dragging = false;
        if (this.#contour !== before) this.#emit("draw", this.#contour);
      };
      this.dragging = true;
      handle.setPointerCapture(down.pointerId);
      handle.addEventListener("pointermove", move, options);
      handle.addEventListener("lostpointercapture", release, options);
    });
    handle.addEventListener("keydown", (event) => {
      if (!(event.key in NUDGES)) return;
      event.preventDefault();
      event.stopPropagation();
      this.#emit("grab");
      const step = NUDGES[event.key].map((unit) => unit * (event.shiftKey ? 5 : 1));
      this.#draw(this.#within(pulled(this.#contour, index(), step)));
      this.#emit("nudge", this.#contour);
    });
    return handle;
  }

  #within(contour) {
    const clamp = (value, size) => Math.min(Math.max(value, 0), size - 1);
    return contour.map(([x, y]) => [clamp(x, this.size.width), clamp(y, this.size.height)]);
  }

  #inImage(event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  #fit() {
    if (!this.size || !this.root.clientWidth) return;
    const { width, height, aspect } = this.size;
    const { clientWidth, clientHeight } = this.root;
    const [[left, right], [top, bottom]] = this.#focus ?? [[0, width], [0, height]];
    const room = this.#focus ? ROOM_AROUND_ZOOM : 1;
    const scale = Math.min(clientWidth / (right - left), clientHeight / ((bottom - top) * aspect)) / room;
    for (const layer of [this.canvas, this.svg]) {
      layer.style.width = `${width * scale}px`;
      layer.style.height = `${height * aspect * scale}px`;
      layer.style.left = `${(clientWidth - (left + right) * scale) / 2}px`;
      layer.style.top = `${(clientHeight - (top + bottom) * aspect * scale) / 2}px`;
    }
    // A pixel's coordinates name its centre, so the picture starts half a pixel before the origin.
    place(this.svg, { viewBox: `-0.5 -0.5 ${width} ${height}`, preserveAspectRatio: "none" });
    this.#unit = 1 / scale;
    this.showContour(this.#contour);
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

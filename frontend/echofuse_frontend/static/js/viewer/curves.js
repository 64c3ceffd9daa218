// The viewer's curves. They are plain SVG, since Plotly takes longer to draw than an edit takes to measure.
// Events: "pick" (detail: a segment's number) and "seek" (a frame).

import { shape } from "../dom.js";
import { written } from "./numbers.js";

const MARGIN = { left: 52, right: 12, top: 22, bottom: 46 };
const PIXELS_A_TICK = { across: 80, down: 40 };
const PIXELS_BETWEEN_BARS = 3;

/** Maps values to pixels, and has round values to mark. */
function axis(low, high, from, to, pixelsATick) {
  const span = high - low || 1;
  const shortest = Math.max((span * pixelsATick) / Math.abs(to - from), 1);
  const step = [1, 2, 5, 10].map((size) => size * 10 ** Math.floor(Math.log10(shortest))).find((size) => size >= shortest);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
  return Object.assign((value) => from + ((value - low) / span) * (to - from), { ticks });
}

const rule = (x1, y1, x2, y2, look) => shape("line", { x1, y1, x2, y2, ...look });
const label = (x, y, text, look) => shape("text", { x, y, ...look }, text);
const hasBar = ({ value = null, half = null }) => value !== null && half !== null;

function least(items, cost) {
  return items.reduce((best, item) => (cost(item) < cost(best) ? item : best));
}

export class Curves extends EventTarget {
  #tracing = null;
  #title = "";
  #lines = [];
  #clock = [];
  #size = null;
  #x = null;
  #y = null;
  #frame = 0;
  #picked = null;

  constructor(root) {
    super();
    [this.svg, this.cursor, this.readout] = ["svg", ".cursor", ".readout"].map((part) => root.querySelector(part));
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = contentRect;
      this.#draw();
    }).observe(root);
    this.svg.addEventListener("pointermove", (event) => this.#read(event));
    this.svg.addEventListener("pointerleave", () => (this.readout.hidden = true));
    this.svg.addEventListener("click", (event) => {
      const { frame, line } = this.#nearest(event);
      this.dispatchEvent(new CustomEvent("seek", { detail: frame }));
      if (line && this.#lines.length > 1) this.dispatchEvent(new CustomEvent("pick", { detail: line.number ?? null }));
    });
  }

  show(tracing, { title, lines }) {
    [this.#tracing, this.#title, this.#lines] = [tracing, title, lines.filter(({ values }) => values)];
    this.#clock = tracing.frame_times_ms ?? [...tracing.contours.keys()];
    this.readout.hidden = true;
    this.#draw();
  }

  highlight(number) {
    this.#picked = number;
    for (const line of this.svg.querySelectorAll("[data-number]")) {
      line.classList.toggle("picked", Number(line.dataset.number) === number);
    }
  }

  moveCursor(frame) {
    this.#frame = frame;
    if (this.#x) this.cursor.style.translate = `${this.#x(this.#clock[frame])}px`;
  }

  #draw() {
    if (!this.#tracing || !this.#size?.width) return;
    const [{ width, height }, clock, lines] = [this.#size, this.#clock, this.#lines];
    const { beats, es_frame, frame_times_ms, simulated } = this.#tracing;
    const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
    const barred = lines.filter(hasBar);
    const ends = barred.flatMap(({ value, half }) => [value - half, value + half]);
    const values = [...lines.flatMap((line) => line.values), ...ends].filter((value) => value !== null);
    const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
    const room = 0.05 * (high - low) || 1;
    const x = (this.#x = axis(clock[0], clock.at(-1), left, right, PIXELS_A_TICK.across));
    const y = (this.#y = axis(low - room, high + room, bottom, top, PIXELS_A_TICK.down));
    const phases = beats.flatMap((beat) => [["ED", x(clock[beat.ed_frame])], ["ES", x(clock[beat.es_frame])]]);
    const isRoomy = (right - left) / phases.length > 26;
    const across = (frame_times_ms ? "Time (ms)" : "Frame") + (simulated ? ", simulated loop" : "");

    this.svg.replaceChildren(
      ...y.ticks.flatMap((tick) => [
        rule(left, y(tick), right, y(tick), { class: tick ? "grid" : "grid zero" }),
        label(left - 6, y(tick), written(tick), { class: "end" }),
      ]),
      ...x.ticks.map((tick) => label(x(tick), bottom + 12, String(tick))),
      ...phases.map(([, at]) => rule(at, top, at, bottom, { class: "phase" })),
      ...(isRoomy ? phases : phases.slice(0, 1)).map(([name, at]) => label(at, top - 9, name)),
      label((left + right) / 2, height - 15, across),
      label(-(top + bottom) / 2, 10, this.#title, { transform: "rotate(-90)" }),
      ...lines.map((line) => this.#curve(line)),
      ...barred.map(({ value, half, colour }, index) => {
        const at = x(clock[es_frame]) + PIXELS_BETWEEN_BARS * (index - (barred.length - 1) / 2);
        return rule(at, y(value - half), at, y(value + half), { class: "bar", stroke: colour });
      }),
      ...lines.flatMap((line, index) => (line.number ? this.#numberOn(line, index) : [])),
    );
    this.cursor.style.insetBlock = `${MARGIN.top}px ${MARGIN.bottom}px`;
    this.highlight(this.#picked);
    this.moveCursor(this.#frame);
  }

  #point({ values }, frame) {
    return [this.#x(this.#clock[frame]).toFixed(1), this.#y(values[frame]).toFixed(1)];
  }

  /** The pen lifts over frames without a value. */
  #curve(line) {
    const { values, colour, look = "", number = "" } = line;
    const pen = (frame) => (Number.isFinite(values[frame - 1]) ? "L" : "M");
    const steps = values.map((value, frame) => (value === null ? "" : pen(frame) + this.#point(line, frame)));
    return shape("path", { d: steps.join(""), class: look, stroke: colour, "data-number": number });
  }

  /** So that colour is not the only key. The numbers spread around end-systole, where the curves lie furthest apart. */
  #numberOn(line, index) {
    const [{ ed_frame, es_frame }, frames] = [this.#tracing, this.#clock.length];
    const step = Math.max(0.13 * Math.abs(es_frame - ed_frame), 0.07 * frames);
    const first = Math.min(Math.max(es_frame - 3 * step, step / 2), frames - 6 * step);
    const frame = Math.min(Math.max(Math.round(first + step * index), 0), frames - 1);
    if (line.values[frame] === null) return [];
    const look = { class: "number", transform: `translate(${this.#point(line, frame)})`, "data-number": line.number };
    const box = shape("rect", { x: -8, y: -7, width: 16, height: 14, rx: 3, fill: line.colour });
    return shape("g", look, box, label(0, 0, String(line.number)));
  }

  #nearest({ clientX, clientY }) {
    const { left, top } = this.svg.getBoundingClientRect();
    const frame = least([...this.#clock.keys()], (each) => Math.abs(this.#x(this.#clock[each]) - (clientX - left)));
    const drawn = this.#lines.filter(({ values }) => values[frame] !== null);
    const line = drawn.length ? least(drawn, ({ values }) => Math.abs(this.#y(values[frame]) - (clientY - top))) : null;
    return { frame, line };
  }

  #read(event) {
    const { frame, line } = this.#nearest(event);
    this.readout.hidden = !line;
    if (!line) return;
    const [x, y] = this.#point(line, frame);
    this.readout.textContent = `${line.name}: ${written(line.values[frame], 1)}`;
    // It slides along with the pointer, so that it stays inside at both ends.
    Object.assign(this.readout.style, { left: `${x}px`, top: `${y}px`, translate: `${(-100 * x) / this.#size.width}% -140%` });
  }
}

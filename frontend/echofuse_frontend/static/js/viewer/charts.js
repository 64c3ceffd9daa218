// The viewer's curves and bull's-eye. Events: "pick" (detail: a segment's number) and "seek" (a frame).

import { api } from "../api.js";

// Fixed margins let a plain element follow the playhead, at no cost to Plotly.
const MARGIN = { l: 56, r: 12, t: 22, b: 48, autoexpand: false };

const figuresUrl = ({ id, version }, layer) => `/loops/${id}/figures?version=${version}&layer=${layer}`;

export class Charts extends EventTarget {
  showing = "strain";
  #figures = null;
  #picked = null;
  #numbers = [];
  #systole = [0, 0];
  #request = 0;
  #listening = false;
  #ahead = new Map();

  constructor(root) {
    super();
    this.curves = root.querySelector("[data-curves]");
    this.bullseye = root.querySelector("[data-bullseye]");
    this.cursor = root.querySelector(".cursor");
  }

  /** Fetch and draw a version's figures. An answer that a later request has overtaken is dropped. */
  async load(loop, tracing, layer) {
    const request = (this.#request += 1);
    const url = figuresUrl(loop, layer);
    const figures = this.#ahead.get(url) ?? (await api("GET", url));
    this.#ahead.delete(url);
    if (request !== this.#request) return;
    this.#figures = figures;
    this.#numbers = tracing.order;
    this.#systole = [tracing.ed_frame, tracing.es_frame];
    const graphs = await this.#draw();
    if (!this.#listening) this.#listen(...graphs);
  }

  /** Fetch the figures of the loop that comes next. */
  async prepare(loop, layer) {
    const url = figuresUrl(loop, layer);
    this.#ahead = new Map([[url, await api("GET", url)]]);
  }

  show(name) {
    this.showing = name;
    this.#draw();
  }

  highlight(number) {
    if (number === this.#picked) return;
    this.#picked = number;
    this.#draw();
  }

  moveCursor(frame) {
    const clock = this.#figures?.strain.data[0]?.x;
    if (!clock) return;
    const share = (clock[frame] - clock[0]) / (clock.at(-1) - clock[0]);
    this.cursor.style.left = `calc(${MARGIN.l}px + (100% - ${MARGIN.l + MARGIN.r}px) * ${share})`;
    this.cursor.style.insetBlock = `${MARGIN.t}px ${MARGIN.b}px`;
  }

  #draw() {
    if (!this.#figures) return null;
    return Promise.all([this.curves.draw(this.#curveFigure()), this.bullseye.draw(this.#bullseyeFigure())]);
  }

  #curveFigure() {
    const { data, layout } = structuredClone(this.#figures[this.showing]);
    const clock = data[0]?.x ?? [0, 1];
    const labels = [];
    if (this.showing === "strain") {
      this.#numbers.forEach((number, index) => {
        const trace = data[index];
        if (number === this.#picked) trace.line.width = 4;
        else if (this.#numbers.includes(this.#picked)) trace.opacity = 0.3;
        labels.push(...numberOn(trace, number, this.#labelFrame(index, clock.length)));
      });
    }
    Object.assign(layout, { margin: MARGIN, showlegend: false, dragmode: false });
    Object.assign(layout, { hovermode: "closest", hoverdistance: -1 });
    layout.xaxis = { ...layout.xaxis, range: [clock[0], clock.at(-1)], fixedrange: true, automargin: false };
    layout.yaxis = { ...layout.yaxis, fixedrange: true, automargin: false };
    layout.annotations = [...(layout.annotations ?? []), ...labels];
    return { data, layout };
  }

  /** Labels are spread around end-systole, where the curves lie furthest apart, and never over one another. */
  #labelFrame(index, frames) {
    const [ed, es] = this.#systole;
    const step = Math.max(0.13 * Math.abs(es - ed), 0.07 * frames);
    const first = Math.min(Math.max(es - 3 * step, step / 2), frames - 6 * step);
    return Math.round(first + step * index);
  }

  #bullseyeFigure() {
    const { data, layout } = structuredClone(this.#figures.bullseye);
    const picked = data.find((trace) => trace.meta === this.#picked);
    if (picked) data.push({ ...picked, fill: "none", line: { color: "#5ccfdf", width: 4 } });
    const { colorbar } = data.find(({ marker }) => marker?.colorbar).marker;
    Object.assign(colorbar, { title: null, ticksuffix: "%" });
    return { data, layout };
  }

  #listen(curves, bullseye) {
    this.#listening = true;
    curves.on("plotly_click", ({ points: [point] }) => {
      this.#emit("seek", point.pointIndex);
      if (this.showing === "strain") this.#emit("pick", this.#numbers[point.curveNumber] ?? null);
    });
    bullseye.on("plotly_click", ({ points: [point] }) => this.#emit("pick", point.customdata));
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

/** Write a segment's number on its curve, so that colour is not the only key. */
function numberOn({ x, y, line, opacity }, number, frame) {
  const at = Math.min(Math.max(frame, 0), x.length - 1);
  if (y[at] === null) return [];
  const look = { bgcolor: line.color, font: { color: "#06121a", size: 11 }, borderpad: 1, opacity };
  return [{ x: x[at], y: y[at], text: String(number), showarrow: false, ...look }];
}

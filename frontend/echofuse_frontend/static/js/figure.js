// <plotly-figure> draws the figure in its JSON child. Plotly itself loads only on pages that have one.
// A figure takes its element's width, and with the attribute "fills" its height too.

import { element } from "./dom.js";
import { sleep } from "./pace.js";

const PLOTLY = new URL("../plotly/plotly.min.js", import.meta.url);

let plotly;
let drawing = Promise.resolve();

function loadPlotly() {
  plotly ??= new Promise((resolve, reject) => {
    const onload = () => resolve(window.Plotly);
    const onerror = () => reject(new Error("The figure could not be loaded. Reload the page to try again."));
    document.head.append(element("script", { src: PLOTLY, onload, onerror }));
  });
  return plotly;
}

/** Load Plotly while a result is awaited. If that fails, each figure says so. */
export function expectFigures() {
  loadPlotly().catch(() => {});
}

class PlotlyFigure extends HTMLElement {
  #graph = element("div");
  #resizing = new ResizeObserver(() => this.#fit());

  connectedCallback() {
    const source = this.querySelector("script");
    this.append(this.#graph);
    this.#resizing.observe(this);
    if (!source) return;
    // One figure at a time, with a break between, so that the first shows and the page answers meanwhile.
    drawing = drawing
      .then(() => this.draw(JSON.parse(source.textContent)))
      .catch((error) => this.replaceChildren(element("p", { className: "form-error" }, error.message)))
      .then(() => sleep(0));
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    window.Plotly?.purge(this.#graph);
  }

  /** Resolves to Plotly's graph element, which emits plotly_click and the like. */
  async draw({ data, layout }) {
    const Plotly = await loadPlotly();
    if (!this.isConnected) return this.#graph;
    const { color } = getComputedStyle(this);
    const modebar = { bgcolor: "rgba(0, 0, 0, 0)", color: "#74828f", activecolor: color };
    // On a touch screen, a drag must scroll the page rather than zoom the figure.
    const touch = matchMedia("(pointer: coarse)").matches && { dragmode: false };
    const font = { ...layout.font, color };
    await Plotly.react(this.#graph, data, { ...layout, ...this.#room(), ...touch, modebar, font }, {
      // Naming the buttons keeps out any that would send a figure to another site.
      modeBarButtons: [["toImage", "resetScale2d"]],
      // Without a pointer to hover, the buttons would always cover a corner of the figure.
      displayModeBar: touch ? false : "hover",
      displaylogo: false,
      showTips: false,
      toImageButtonOptions: { filename: "figure", scale: 3 },
    });
    this.toggleAttribute("drawn", true);
    this.#fit();
    return this.#graph;
  }

  #room() {
    const { offsetWidth: width, offsetHeight: height } = this;
    return width ? { width, ...(this.hasAttribute("fills") && { height }) } : {};
  }

  #fit() {
    if (!this.hasAttribute("drawn")) return;
    const room = this.#room();
    const changed = Object.entries(room).some(([side, pixels]) => this.#graph.layout[side] !== pixels);
    if (changed) window.Plotly.relayout(this.#graph, room);
  }
}

customElements.define("plotly-figure", PlotlyFigure);

// <plotly-figure> draws the figure in its JSON child, at its own width, once it nears the screen.
// Plotly itself loads only on pages that have a figure, or await one.

import { element } from "./dom.js";
import { sleep } from "./sleep.js";

const PLOTLY = new URL("../plotly/plotly.min.js", import.meta.url);
const AROUND_A_SQUARE_PX = 70;
const READING_MS = 2000;
const REHEARSAL = {
  data: [{ type: "bar", y: [1] }, { y: [1, 2], mode: "lines+markers+text", text: ["a", "b"], fill: "toself" }],
  layout: { width: 300, height: 200, annotations: [{ text: "a" }], shapes: [{ type: "line" }], yaxis: { automargin: true } },
};

let plotly;
let rehearsed;
let drawing = Promise.resolve();

function loadPlotly() {
  plotly ??= new Promise((resolve, reject) => {
    const onload = () => resolve(window.Plotly);
    const onerror = () => reject(new Error("The figure could not be loaded. Reload the page to try again."));
    document.head.append(element("script", { src: PLOTLY, onload, onerror }));
  });
  return plotly;
}

/** Plotly's first figure takes it twice as long as any other, so it draws one unseen. If it fails, each figure says so. */
export function expectFigures() {
  rehearsed ??= loadPlotly()
    .then((Plotly) => Plotly.newPlot(element("div"), REHEARSAL).then(Plotly.purge))
    .catch(() => {});
}

const nearing = new IntersectionObserver(
  (entries) => {
    // One figure at a time, after the text has shown, so that the page answers meanwhile.
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      drawing = drawing
        .then(loadPlotly)
        .then(() => target.draw())
        .catch((error) => target.refuse(error))
        .then(() => sleep(0));
    }
  },
  { rootMargin: "25% 0px" },
);

class PlotlyFigure extends HTMLElement {
  #graph = null;
  #wanted = null;
  #resizing = new ResizeObserver(() => this.#fit());

  connectedCallback() {
    nearing.observe(this);
    // In time for the reader to scroll here, or to print.
    setTimeout(() => loadPlotly().catch(() => {}), READING_MS);
    this.#resizing.observe(this);
  }

  disconnectedCallback() {
    nearing.unobserve(this);
    this.#resizing.disconnect();
    if (this.#graph) window.Plotly.purge(this.#graph);
  }

  async draw() {
    if (this.#graph || !this.isConnected) return;
    nearing.unobserve(this);
    const { data, layout } = JSON.parse(this.querySelector("script").textContent);
    this.#wanted = layout;
    const { color } = getComputedStyle(this);
    const modebar = { bgcolor: "rgba(0, 0, 0, 0)", color: "#74828f", activecolor: color };
    // On a touch screen, a drag must scroll the page rather than zoom the figure.
    const touch = matchMedia("(pointer: coarse)").matches && { dragmode: false };
    const font = { ...layout.font, color };
    this.append((this.#graph = element("div")));
    await window.Plotly.newPlot(this.#graph, data, { ...layout, ...this.#room(), ...touch, modebar, font }, {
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
  }

  refuse({ message }) {
    this.replaceChildren(element("p", { className: "form-error" }, message));
  }

  #fit() {
    if (!this.offsetWidth || !this.hasAttribute("drawn") || this.#graph.layout.width === this.offsetWidth) return;
    window.Plotly.relayout(this.#graph, this.#room());
  }

  /** A square figure on a narrow screen needs less height too. */
  #room() {
    const [width, { height, yaxis }] = [this.offsetWidth, this.#wanted];
    return { width, height: yaxis?.scaleanchor ? Math.min(height, width + AROUND_A_SQUARE_PX) : height };
  }
}

customElements.define("plotly-figure", PlotlyFigure);

// Paper has room for every figure. Printing cannot wait, and a loaded Plotly draws at once.
addEventListener("beforeprint", () => {
  if (window.Plotly) for (const figure of document.querySelectorAll("plotly-figure")) figure.draw();
});

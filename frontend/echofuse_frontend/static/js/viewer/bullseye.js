// The viewer's bull's-eye. Event: "pick" (detail: a segment's number).

import { element, place, shape } from "../dom.js";
import { written } from "./numbers.js";

const RADIUS = 100;

const at = ([x, y]) => [RADIUS * x, -RADIUS * y];

export class Bullseye extends EventTarget {
  #segments = new Map();
  #picked = shape("polygon", { class: "picked" });

  constructor(root, { outlines, centres, walls, scale }) {
    super();
    for (const [number, outline] of Object.entries(outlines)) {
      const [x, y] = at(centres[number]);
      const parts = {
        title: shape("title"),
        patch: shape("polygon", { points: outline.map(at).join(" ") }),
        value: shape("text", { x, y }),
        interval: shape("text", { x, y: y + 7, class: "interval" }),
      };
      const group = shape("g", { "data-number": number }, ...Object.values(parts));
      group.addEventListener("click", () => this.dispatchEvent(new CustomEvent("pick", { detail: Number(number) })));
      this.#segments.set(Number(number), { group, ...parts });
    }
    const names = walls.map(({ name, centre, degrees }) =>
      shape("text", { class: "name", transform: `translate(${at(centre)}) rotate(${degrees})` }, name),
    );
    root.querySelector("svg").append(...this.#segments.values().map(({ group }) => group), ...names, this.#picked);

    const key = root.querySelector(".key");
    key.style.setProperty("--colours", scale.colours.join());
    key.append(...[scale.low, 0, scale.high].map((value) => element("span", {}, `${written(value)}%`)));
  }

  show(readings) {
    for (const [number, { group, title, patch, value, interval }] of this.#segments) {
      const reading = readings[number];
      place(group, { fill: reading.ink });
      place(patch, { fill: reading.fill });
      place(value, { dy: reading.interval ? -2.5 : 0 });
      [title.textContent, value.textContent, interval.textContent] = [reading.title, reading.text, reading.interval];
    }
  }

  highlight(number) {
    place(this.#picked, { points: this.#segments.get(number)?.patch.getAttribute("points") ?? "" });
  }
}

// <drop-zone> gathers dropped or chosen files and fires "files". Given data-url, it uploads them itself.

import { api } from "./api.js";
import { element } from "./dom.js";
import { proceed } from "./forms.js";

/** Return the files in a dropped folder, each with its `path` in it. */
async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { path: entry.fullPath })];
  }
  const reader = entry.createReader();
  const files = [];
  // A folder hands over its entries a batch at a time.
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    files.push(...(await Promise.all(batch.map(filesUnder))).flat());
  }
}

async function droppedFiles({ items }) {
  const found = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesUnder(entry) : item.getAsFile();
    });
  return (await Promise.all(found)).flat();
}

class DropZone extends HTMLElement {
  constructor() {
    super();
    this.addEventListener("dragover", (event) => {
      event.preventDefault();
      this.toggleAttribute("dragging", true);
    });
    this.addEventListener("dragleave", () => this.removeAttribute("dragging"));
    this.addEventListener("drop", async (event) => {
      event.preventDefault();
      this.removeAttribute("dragging");
      this.#take(await droppedFiles(event.dataTransfer));
    });
    this.addEventListener("change", ({ target }) => {
      this.#take([...target.files]);
      target.value = "";
    });
  }

  /** Say what is happening, with a bar if `fraction` is given. */
  report(text, fraction) {
    const bar = fraction === undefined ? [] : [element("progress", { value: fraction, ariaLabel: text })];
    this.querySelector(".report").replaceChildren(text, ...bar);
  }

  /** Say what went wrong. */
  refuse(text) {
    this.querySelector(".report").replaceChildren(element("p", { className: "form-error" }, text));
  }

  #take(found) {
    const files = found.filter((file) => !file.name.startsWith("."));
    if (!files.length) return;
    if (files.length > 1 && !this.querySelector("input").multiple) {
      this.refuse("Drop one file at a time.");
      return;
    }
    this.dispatchEvent(new CustomEvent("files", { detail: files, bubbles: true }));
    if (this.dataset.url) this.#upload(files);
  }

  async #upload(files) {
    const refusals = [];
    let answer;
    for (const file of files) {
      const body = new FormData();
      body.append("file", file);
      const report = (fraction) => this.report(`${fraction < 1 ? "Uploading" : "Reading"} ${file.name}`, fraction);
      report(0);
      try {
        answer = await api("POST", this.dataset.url, body, report);
        this.dispatchEvent(new CustomEvent("done", { detail: answer, bubbles: true }));
      } catch (problem) {
        refusals.push(`${file.name}: ${problem.message}`);
      }
    }
    if (refusals.length) this.refuse(refusals.join("\n"));
    else proceed(files.length > 1 ? {} : this.dataset, answer);
  }
}

customElements.define("drop-zone", DropZone);

// A file that misses the zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

// <live-region every="2"> fetches its page again and takes over the element of the same id.
// With the attribute "waits", it is the server that pauses, and only until the page's job has ended.

import { element } from "./dom.js";
import { readPage } from "./navigation.js";

const FOCUSABLE = "a, button, summary, [tabindex]";

class LiveRegion extends HTMLElement {
  #timer;
  #source;
  #stale = element("p", { className: "notice warn", role: "status" }, "This is out of date: the server is not answering.");

  connectedCallback() {
    this.#schedule();
  }

  disconnectedCallback() {
    clearTimeout(this.#timer);
  }

  async refresh(address = location.href) {
    const page = await readPage(address);
    // A button that is replaced while it is held down gets no click.
    while (this.querySelector(":active")) await new Promise(requestAnimationFrame);
    if (!page) {
      this.prepend(this.#stale);
    } else {
      const fresh = page.getElementById(this.id);
      // The session has ended or the thing shown is gone, and the whole page will say which.
      if (!fresh) return location.reload();
      this.#stale.remove();
      this.#adopt(fresh);
    }
    this.#schedule();
  }

  #adopt(fresh) {
    if (fresh.outerHTML === this.#source) return;
    this.#source = fresh.outerHTML;
    const focused = this.contains(document.activeElement) && document.activeElement.cloneNode(true);
    const scrolled = [...this.querySelectorAll(".table-scroll")].map((table) => [table.scrollLeft, table.scrollTop]);
    this.replaceChildren(...fresh.childNodes);
    this.querySelectorAll(".table-scroll").forEach((table, index) => table.scrollTo(...(scrolled[index] ?? [0, 0])));
    if (focused) this.#refocus(focused);
    if (fresh.hasAttribute("every")) this.setAttribute("every", fresh.getAttribute("every"));
    else this.removeAttribute("every");
    this.dispatchEvent(new CustomEvent("refreshed", { bubbles: true }));
  }

  /** Keep a keyboard user's place: find the control with the same attributes, wherever its row has moved. */
  #refocus(previous) {
    const same = (control) => control.cloneNode().isEqualNode(previous.cloneNode());
    [...this.querySelectorAll(FOCUSABLE)].find(same)?.focus({ preventScroll: true });
  }

  #schedule() {
    clearTimeout(this.#timer);
    if (!this.isConnected || !this.hasAttribute("every")) return;
    const seconds = this.getAttribute("every");
    const resting = () => document.hidden || this.#inUse();
    if (this.hasAttribute("waits") && !resting() && !this.#stale.isConnected) this.refresh(`?wait=${seconds}`);
    else this.#timer = setTimeout(() => (resting() ? this.#schedule() : this.refresh()), 1000 * seconds);
  }

  #inUse() {
    return document.querySelector("dialog[open]") || this.querySelector(":active, :is(input, select, textarea):focus");
  }
}

customElements.define("live-region", LiveRegion);

// On a phone, each row of a <folding-table> folds into lines, in which the cells carry their columns' headings.

class FoldingTable extends HTMLElement {
  #filling = new MutationObserver(() => this.#label());

  connectedCallback() {
    this.#label();
    this.#filling.observe(this.querySelector("tbody"), { childList: true });
  }

  #label() {
    const { tHead, tBodies } = this.querySelector("table");
    for (const heading of tHead.querySelectorAll("th:not(:first-child, :has(.visually-hidden))")) {
      for (const { cells } of tBodies[0].rows) cells[heading.cellIndex]?.setAttribute("data-label", heading.textContent.trim());
    }
  }
}

customElements.define("folding-table", FoldingTable);

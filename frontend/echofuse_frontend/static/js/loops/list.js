// A researcher's loops: dropping files, and choosing loops for a batch or a reference.

import { on } from "../dom.js";
import { readForm } from "../forms.js";
import { showTurnedAway, takeDrops } from "../studies/drop.js";

const boxes = () => [...document.querySelectorAll("[data-loop]")];
let ticked = [];

function noteTicks() {
  const chosen = boxes().filter((box) => box.checked);
  ticked = chosen.map((box) => box.value);
  for (const button of document.querySelectorAll("[data-needs-loops]")) button.disabled = !ticked.length;
  for (const label of document.querySelectorAll("[data-count]")) label.textContent = `${ticked.length} selected`;
  const views = new Set(chosen.map((box) => box.dataset.view).filter(Boolean));
  document.querySelector("#reference select").value = views.size === 1 ? [...views][0] : "";
}

function tick(wanted) {
  for (const box of boxes()) box.checked = wanted(box);
  noteTicks();
}

takeDrops(document.getElementById("drop"), { url: () => "/api/v1/loops/files", then: () => location.reload() });
showTurnedAway(document.getElementById("turned-away"));

on("change", "[data-loop]", noteTicks);
on("change", "[data-all]", (all) => tick(() => all.checked));
// The rows are renewed for as long as any loop is being traced.
on("refreshed", "#loops", () => tick((box) => ticked.includes(box.value)));
// The Back button restores the ticks without a change event.
addEventListener("pageshow", noteTicks);

for (const form of document.querySelectorAll("form[data-api]")) {
  form.readBody = () => {
    const body = readForm(form);
    return { ...body, params: { ...body.params, loop_ids: ticked } };
  };
}

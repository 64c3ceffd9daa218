// A study's page. The server renders it; after each change, the parts marked data-region are renewed.

import { api } from "../api.js";
import { on } from "../dom.js";
import { expectFigures } from "../figure.js";
import { readForm } from "../forms.js";
import { pauseAfter, sleep } from "../pace.js";
import { toast } from "../toast.js";
import { Viewer } from "../viewer/viewer.js";
import { showTurnedAway, takeDrops } from "./drop.js";
import { offerPatients } from "./move.js";
import { takeStrainFiles } from "./strain.js";

const page = document.getElementById("study");
const url = `/api/v1/studies/${page.dataset.study}`;
const viewer = new Viewer(document.getElementById("viewer"));
const sources = new Map();
let detailsRevision = Number(page.dataset.detailsRevision);
let work = Promise.resolve();
let choice = location.hash.slice(1);

/** Saves and renewals run one after another, so that an older page never replaces a newer one. */
function inTurn(task) {
  work = work.then(task).catch((problem) => toast(problem.message, "bad"));
  return work;
}

async function renew() {
  const response = await fetch(location.pathname);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  // Signed by a colleague, deleted, or the session has ended: the whole page will say which.
  if (fresh.getElementById("study")?.dataset.frozen !== page.dataset.frozen) return location.reload();
  for (const region of fresh.querySelectorAll("[data-region]")) {
    const old = document.getElementById(region.id);
    // What is being signed must stay what was read.
    if (sources.get(region.id) === region.outerHTML || old.closest("dialog[open]")) continue;
    sources.set(region.id, region.outerHTML);
    const focused = old.contains(document.activeElement) && document.activeElement.id;
    const { scrollLeft } = old;
    old.replaceWith(region);
    region.scrollLeft = scrollLeft;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
  return showChosenLoop();
}

/** Until someone chooses or touches a loop, show the one that most needs a look. */
async function showChosenLoop(segment) {
  const tiles = [...document.querySelectorAll(".loop-tile")];
  const wanted = ["[data-proposed][data-state=review]", "[data-proposed]", "*"];
  const tile =
    tiles.find(({ value }) => value === choice) ??
    wanted.map((selector) => tiles.find((each) => each.matches(selector))).find(Boolean);
  for (const each of tiles) each.ariaPressed = each === tile;
  if (!tile) return;
  viewer.root.querySelector("[data-do=choose]").disabled = "proposed" in tile.dataset || !tile.dataset.view;
  viewer.root.querySelector("[data-delete]").dataset.api = `DELETE /api/v1/loops/${tile.value}`;
  const { session } = viewer;
  if (session?.id !== tile.value) await viewer.open(tile.value, segment);
  else if (session.loop?.state === "tracing" && tile.dataset.state !== "tracing") await viewer.reload();
}

function choose(id, segment) {
  choice = id;
  history.replaceState(null, "", `#${id}`);
  showChosenLoop(segment);
}

async function followTracing() {
  const started = performance.now();
  let revision = null;
  while (document.querySelector(".loop-tile[data-state=tracing]")) {
    expectFigures();
    await sleep(pauseAfter(started, 500));
    const now = await api("GET", `${url}/progress`).catch(() => null);
    if (!now) continue;
    const bars = [...document.querySelectorAll(".loop-tile progress")];
    const fractions = bars.map((bar) => now.tracing[bar.closest("button").value]);
    bars.forEach((bar, index) => fractions[index] && (bar.value = fractions[index]));
    if (fractions.includes(undefined) || (revision ?? now.revision) !== now.revision) await inTurn(renew);
    revision = now.revision;
  }
}

function saveDetails(change) {
  const status = document.getElementById("details-status");
  status.textContent = "Saving…";
  return inTurn(async () => {
    try {
      detailsRevision = (await api("PATCH", url, { ...change, based_on: detailsRevision })).details_revision;
    } catch (problem) {
      status.textContent = "Not saved";
      document.getElementById("details-error").textContent = `${problem.message} Reload to see the study as it is.`;
      throw problem;
    }
    status.textContent = "Saved";
    document.getElementById("details-error").textContent = "";
    await renew();
  });
}

on("click", ".loop-tile", (tile) => choose(tile.value));
for (const type of ["pointerdown", "keydown"]) {
  viewer.root.addEventListener(type, () => viewer.session && choice !== viewer.session.id && choose(viewer.session.id));
}
// Accepting one tracing brings up the next that needs review, if there is one.
on("click", "[data-do=accept]", () => {
  if (document.querySelectorAll(".loop-tile[data-proposed][data-state=review]").length > 1) choice = "";
});
viewer.addEventListener("saved", () => inTurn(renew));
viewer.addEventListener("elsewhere", ({ detail: segment }) => {
  const tiles = [...document.querySelectorAll(".loop-tile[data-proposed]")];
  const tile = tiles.find(({ dataset }) => viewer.design.segments[dataset.view].includes(segment));
  if (tile) choose(tile.value, segment);
});

on("change", "#details", (form) => form.reportValidity() && saveDetails(readForm(form)));
on("submit", "#details", (_, event) => event.preventDefault());
on("click", "#rest-absent", ({ form }) => {
  for (const unknown of form.querySelectorAll("[value=null]:checked")) {
    form.querySelector(`[name="${unknown.name}"][value=false]`).checked = true;
  }
  saveDetails(readForm(form));
});

on("change", "#screen [name=model_id]", ({ form, value }) => {
  for (const fields of form.querySelectorAll("fieldset")) fields.hidden = fields.disabled = fields.dataset.model !== value;
});
on("submit", "#screen", (form, event) => {
  event.preventDefault();
  event.submitter.ariaBusy = "true";
  // An input's name may hold a dot, which readForm would take for nesting.
  const { model_id, ...other_inputs } = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  inTurn(async () => {
    await viewer.session?.settled();
    await api("POST", `${url}/screening`, { model_id, other_inputs }).finally(() => (event.submitter.ariaBusy = null));
    await renew();
  });
});

on("click", "#sign", async () => {
  await viewer.session?.settled();
  await inTurn(renew);
  document.getElementById("signing").showModal();
});
on("done", "#outcome", () => inTurn(renew));

if (page.dataset.frozen === "false") {
  takeDrops(document.getElementById("drop"), { url: () => `${url}/files`, then: () => location.reload() });
  takeStrainFiles(document.getElementById("strain-files"), `${url}/strain`);
  offerPatients(document.getElementById("move-form"));
  // On a slow line, someone may have answered before this script arrived.
  const details = document.getElementById("details");
  const answered = "input:checked:not([checked]), option:checked:not([selected], :first-child)";
  const typed = [...details.querySelectorAll("input, textarea")].some((field) => field.value !== field.defaultValue);
  if (typed || details.querySelector(answered)) saveDetails(readForm(details));
}
showTurnedAway(document.getElementById("turned-away"));
showChosenLoop();
followTracing();

// A study's page. The server renders it; after each change, the parts marked data-region are renewed.

import { api, poll } from "../api.js";
import { confirmed } from "../dialogs.js";
import { on } from "../dom.js";
import { readForm } from "../forms.js";
import { readPage } from "../navigation.js";
import { sleep } from "../sleep.js";
import { toast } from "../toast.js";
import { Viewer } from "../viewer/viewer.js";
import "./deletion.js";
import { showTurnedAway, takeDrops } from "./drop.js";
import { Entries } from "./entries.js";
import { offerPatients } from "./move.js";
import { takeStrainFiles } from "./strain.js";
import "./measure_again.js";

const PAUSE_IN_TYPING_MS = 1500;
const FOLLOW_EVERY_MS = 400;
const WATCH_EVERY_MS = 10_000;

const page = document.getElementById("study");
const url = `/api/v1/studies/${page.dataset.study}`;
const viewer = new Viewer(document.getElementById("viewer"));
const sources = new Map();
const entries = new Entries(page);
const details = document.getElementById("details");
let typing;
let work = Promise.resolve();
let choice = location.hash.slice(1);

/** Saves and renewals run one after another, so that an older page never replaces a newer one. */
function inTurn(task) {
  work = work.then(task).catch((problem) => toast(problem.message, "bad"));
  return work;
}

async function renew() {
  const fresh = await readPage(location.pathname);
  if (!fresh) throw new Error("The study could not be read again. What is shown may be out of date.");
  // Signed by a colleague, deleted, or the session has ended: the whole page will say which.
  if (fresh.getElementById("study")?.dataset.frozen !== page.dataset.frozen) {
    if (fresh.querySelector(".gate") || !entries.unsaved().length) return location.reload();
    document.getElementById("overtaken").hidden = false;
    return null;
  }
  entries.meet(fresh.getElementById("study"));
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
  const { session } = viewer;
  if (session?.id !== tile.value) await viewer.open(tile.value, segment);
  else if (session.loop && !session.busy && !isShown(tile.dataset, session.loop)) await viewer.reload();
}

const isShown = ({ versionNow, state, use }, loop) =>
  Number(versionNow) === loop.version && state === loop.state && use === loop.use;

function choose(id, segment) {
  if (id !== viewer.session?.id) document.getElementById("refused-edit").hidden = true;
  choice = id;
  history.replaceState(null, "", `#${id}`);
  showChosenLoop(segment);
}

async function followTracing() {
  let revision = null;
  while (document.querySelector(".loop-tile[data-state=tracing]")) {
    await sleep(FOLLOW_EVERY_MS);
    const now = await poll(`${url}/progress`).catch(() => null);
    if (!now) continue;
    const bars = [...document.querySelectorAll(".loop-tile progress")];
    const fractions = bars.map((bar) => now.tracing[bar.closest("button").value]);
    bars.forEach((bar, index) => fractions[index] && (bar.value = fractions[index]));
    if (fractions.includes(undefined) || (revision ?? now.revision) !== now.revision) await inTurn(renew);
    revision = now.revision;
  }
}

/** Bring in what colleagues do, except under an open dialog, which must stay true to what is behind it. */
async function watch() {
  for (let revision = page.dataset.revision; ; ) {
    await sleep(WATCH_EVERY_MS);
    if (document.hidden || document.querySelector("dialog[open], #viewer :active")) continue;
    const now = await poll(`${url}/progress`).catch(() => null);
    if (!now || now.revision === Number(revision)) continue;
    ({ revision } = now);
    await inTurn(renew);
  }
}

function saveDetails() {
  const [status, error] = ["details-status", "details-error"].map((id) => document.getElementById(id));
  clearTimeout(typing);
  if (entries.unsaved(details).length) status.textContent = "Saving…";
  return inTurn(async () => {
    error.textContent = "";
    await entries.save(details, renew).catch((problem) => (error.textContent = problem.message));
    if (status.textContent) status.textContent = entries.unsaved(details).length ? "Not saved" : "Saved";
  });
}

/** Wait for every edit to be saved. False, with the cause pointed out, if one on the screen is not. */
async function allSaved() {
  await viewer.session?.settled();
  await saveDetails();
  const [entry] = entries.unsaved(details);
  if (!entry) return true;
  toast("An entry is not saved. Mend it first.", "bad");
  entry.controls[0].closest("details")?.setAttribute("open", "");
  entry.controls[0].focus();
  entry.controls[0].reportValidity();
  return false;
}

function whatGoesWith({ id, label, versions }) {
  const edits = versions.slice(0, -1);
  const editors = [...new Set(edits.map(({ author }) => author))].join(", ");
  return [
    `${label} will be deleted for good, with its file, its tracing and the jobs that used it.`,
    edits.length && `So will ${edits.length === 1 ? "an edit" : `${edits.length} edits`} by ${editors}.`,
    "proposed" in document.getElementById(`loop-${id}`).dataset && "The report’s figures will change.",
  ]
    .filter(Boolean)
    .join(" ");
}

function showInputsOfModel() {
  const names = JSON.parse(document.querySelector("#screen option:checked").dataset.inputs);
  const inputs = document.getElementById("other-inputs");
  inputs.hidden = !names.length;
  for (const control of inputs.querySelectorAll("[name]")) {
    control.closest(".field").hidden = !names.some((name) => control.name === `other_inputs.${name}`);
  }
}

on("click", ".loop-tile", (tile) => choose(tile.value));
for (const type of ["pointerdown", "keydown"]) {
  viewer.root.addEventListener(type, () => viewer.session && choice !== viewer.session.id && choose(viewer.session.id));
}
// Accepting one tracing brings up the next that needs review, if there is one.
on("click", "[data-do=accept]", () => {
  if (document.querySelectorAll(".loop-tile[data-proposed][data-state=review]").length > 1) choice = "";
});
viewer.addEventListener("saved", () => {
  document.getElementById("refused-edit").hidden = !viewer.session.refused.length;
  inTurn(renew);
});
viewer.addEventListener("traced", () => inTurn(renew));
on("click", "#refused-edit button", () => viewer.session.redoRefused());
on("click", "#viewer [data-delete]", async () => {
  const { session } = viewer;
  if ((await confirmed(whatGoesWith(session.loop), "Delete loop")) && (await session.delete())) location.reload();
});
viewer.addEventListener("elsewhere", ({ detail: segment }) => {
  const tiles = [...document.querySelectorAll(".loop-tile[data-proposed]")];
  const tile = tiles.find(({ dataset }) => viewer.design.segments[dataset.view].includes(segment));
  if (tile) choose(tile.value, segment);
});

on("change", "#details, [form=details]", (_, { target }) => target.reportValidity() && saveDetails());
on("input", "#details textarea", () => {
  clearTimeout(typing);
  typing = setTimeout(saveDetails, PAUSE_IN_TYPING_MS);
});
on("submit", "form[data-entries]", (form, event) => {
  event.preventDefault();
  if (form === details) return saveDetails();
  return inTurn(async () => {
    await entries.save(form, renew);
    if (!entries.unsaved(form).length) toast("The outcome is saved.");
  });
});
on("click", "#rest-absent", ({ form }) => {
  for (const unknown of form.querySelectorAll("[value=null]:checked")) {
    form.querySelector(`[name="${unknown.name}"][value=false]`).checked = true;
  }
  saveDetails();
});
addEventListener("beforeunload", (event) => {
  // A page that was blanked at the end of its session has nothing left to keep.
  if (page.isConnected && entries.unsaved().length) event.preventDefault();
});

on("change", "#screen [name=model_id]", showInputsOfModel);
on("submit", "#screen", async (form, event) => {
  event.preventDefault();
  event.submitter.ariaBusy = "true";
  if (await allSaved()) {
    await inTurn(() => api("POST", `${url}/screening`, readForm(form)).finally(renew));
  }
  event.submitter.ariaBusy = null;
});

// Signing begins only when the page, with the open contour, is what the server has.
on("click", "#sign", async () => {
  if (!(await allSaved())) return;
  const fingerprint = () => document.querySelector("#to-sign [name=fingerprint]").value;
  const read = fingerprint();
  await inTurn(renew);
  if (fingerprint() === read) document.getElementById("signing").showModal();
  else toast("The study has just changed, and is now shown as it stands. Look it over, then sign.", "bad");
});
on("refused", "#signing form, #move-form, #findings", (source, { detail: problem }) => {
  if (problem.status !== 409) return;
  if (source.closest("#signing")) {
    source.closest("dialog").close();
    toast(problem.message, "bad");
  }
  inTurn(renew);
});
on("refused", "#import", () => inTurn(renew));

if (page.dataset.frozen === "false") {
  takeDrops(document.getElementById("drop"), { url: () => `${url}/files`, then: () => location.reload() });
  takeStrainFiles(document.getElementById("strain-files"), `${url}/strain`, () => entries.revision);
  const moving = document.getElementById("move-form");
  offerPatients(moving);
  moving.readBody = (form) => ({ ...readForm(form), based_on: entries.revision });
  if (document.getElementById("screen")) showInputsOfModel();
  // On a slow line, someone may have answered before this script arrived.
  saveDetails();
}
showTurnedAway(document.getElementById("turned-away"));
showChosenLoop();
followTracing();
watch();

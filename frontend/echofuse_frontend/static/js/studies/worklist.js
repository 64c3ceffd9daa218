// The worklist: dropping a study, and searching. A search is posted, so that no name enters a URL.

import { BACKGROUND, CSRF_TOKEN, UNREACHABLE, poll } from "../api.js";
import { element, on } from "../dom.js";
import { sleep } from "../sleep.js";
import { toastNext } from "../toast.js";
import { showTurnedAway, takeDrops } from "./drop.js";

const form = document.getElementById("search");
const rows = document.getElementById("rows");
let [paging, request, timer] = ["", 0];

async function search(background = {}) {
  const mine = (request += 1);
  clearTimeout(timer);
  if (background !== BACKGROUND) rows.ariaBusy = "true";
  const body = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const headers = { "X-CSRF-Token": CSRF_TOKEN, ...background };
  const response = await fetch(`/worklist/rows${paging}`, { method: "POST", body, headers }).catch(() => null);
  const markup = response?.ok && (await response.text());
  if (mine !== request) return;
  rows.ariaBusy = null;
  if (response?.redirected) location.reload();
  else if (!markup) rows.replaceChildren(element("p", { className: "form-error", role: "alert" }, UNREACHABLE));
  else rows.replaceChildren(...new DOMParser().parseFromString(markup, "text/html").body.childNodes);
}

/** Exams arrive from scanners and colleagues unasked. Rows are never moved from under a finger or the keyboard. */
async function followChanges() {
  let shown = null;
  for (;;) {
    await sleep(2000);
    if (document.hidden || rows.querySelector(":focus-visible, :active")) continue;
    const latest = await poll("/worklist/changes").catch(() => shown);
    if (latest !== shown || rows.querySelector(".icon-spinner")) await search(BACKGROUND);
    shown = latest;
  }
}

form.addEventListener("input", () => {
  paging = "";
  clearTimeout(timer);
  timer = setTimeout(search, 150);
});
form.addEventListener("submit", (event) => event.preventDefault());
on("click", "#rows .pager a", (link, event) => {
  event.preventDefault();
  paging = link.search;
  search();
});
followChanges();

takeDrops(document.getElementById("drop"), {
  url: (studyIds) => `/api/v1/studies/files?${new URLSearchParams(studyIds.slice(0, 2).map((id) => ["earlier", id]))}`,
  then(studyIds, waiting) {
    if (studyIds.length > 1) toastNext(`The files made ${studyIds.length} studies.`);
    location.assign(studyIds.length === 1 && !waiting ? `/studies/${studyIds[0]}` : "/worklist");
  },
});
showTurnedAway(document.getElementById("turned-away"));

// The review queue: one doubtful tracing at a time, each decided with one key, and the next already loaded.

import { api } from "../api.js";
import { on } from "../dom.js";
import { toast } from "../toast.js";
import { Viewer } from "../viewer/viewer.js";

const PAGE = 100;
const page = document.getElementById("review");
const part = (name) => page.querySelector(`[data-${name}]`);
const viewer = new Viewer(document.getElementById("viewer"));

/** Every loop met so far, in order; `at` is the one on the screen. */
const loops = [];
const decided = new Set();
let at = -1;
let unseen = 0;
let moving = false;

/** Ask for more. Setting a loop aside may have brought up another of its view, and colleagues may have helped. */
async function refill() {
  const known = new Set(loops.map(({ id }) => id));
  for (let offset = 0; ; offset += PAGE) {
    const { items, total } = await api("GET", `/api/v1/review?limit=${PAGE}&offset=${offset}`);
    const fresh = items.filter(({ id }) => !known.has(id));
    loops.push(...fresh);
    unseen = total - offset - items.length;
    if (fresh.length || unseen <= 0) return;
  }
}

async function show(place) {
  if (place + 1 >= loops.length) await refill();
  const forward = place > at;
  at = Math.min(place, loops.length);
  const loop = loops[at];
  part("current").hidden = part("study").hidden = !loop;
  part("done").hidden = Boolean(loop);
  part("simulated").hidden = !loop?.simulated;
  part("left").textContent = `${loops.length - at + unseen} left, ${decided.size} done`;
  if (!loop) return viewer.playhead.seek(0);
  part("study").href = `/studies/${loop.study_id}#${loop.id}`;
  await viewer.open(loop.id);
  const now = viewer.session.loop;
  const settledElsewhere = !now || now.frozen || now.state !== "review" || now.use === "set_aside";
  if (forward && settledElsewhere && !decided.has(loop.id)) return show(at + 1);
  return loops[at + 1] && viewer.prepare(loops[at + 1].id);
}

/** A refusal, such as a colleague's newer version, leaves the tracing on the screen with its reason. */
async function decide(act) {
  const { session } = viewer;
  await act(session);
  if (session.error) return;
  decided.add(session.id);
  await show(at + 1);
}

const ACTIONS = {
  accept: () => decide((session) => session.accept()),
  reject: () => decide((session) => session.setUse("set_aside")),
  correct: () => viewer.startCorrecting(),
  skip: () => show(at + 1),
  back: () => show(at - 1),
};

/** Keys do nothing between two tracings, so that none is accepted unseen. */
async function run(action) {
  if (moving) return;
  moving = true;
  const buttons = [...page.querySelectorAll("[data-decide]")];
  for (const button of buttons) button.disabled = true;
  try {
    await action();
  } catch (problem) {
    toast(problem.message, "bad");
  }
  moving = false;
  for (const button of buttons) button.disabled = button.dataset.decide === "back" ? at < 1 : !loops[at];
}

on("click", "[data-decide]", (button) => run(ACTIONS[button.dataset.decide]));
addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey, altKey, target }) => {
  if (repeat || ctrlKey || metaKey || altKey || target.closest("input[type=number], select, dialog")) return;
  [...page.querySelectorAll("[data-decide]")].find((button) => button.ariaKeyShortcuts === key.toUpperCase())?.click();
});

run(() => show(0));

// One loop being viewed and edited. Edits reach the server one at a time, each naming the version it was
// made on, so that a colleague's newer version refuses it. Events: "change", "busy" when `busy` flips,
// and "drawn" when a drawn contour gives way to the saved one.

import { api, hasSucceeded, poll } from "../api.js";
import { sleep } from "../sleep.js";

/** Lets a run of key presses or ticks make one version. A dragged contour does not wait. */
const PAUSE_BEFORE_SAVING_MS = 200;
const PAUSE_IN_FOLLOWING_MS = 1000;
/** Where a tracing holds each chamber's contours, and where its corrections hold those that were drawn. */
const CHAMBERS = {
  lv: { traced: "contours", drawn: "contours" },
  la: { traced: "la_contours", drawn: "atrium_contours" },
};

export class Session extends EventTarget {
  loop = null;
  saved = null;
  bullseyes = null;
  error = null;
  undoable = [];
  redoable = [];
  /** Edits that a colleague's version refused, which can be made again on theirs. */
  refused = [];
  #outlined = false;
  #tracingJob = null;
  #following = null;
  #sent = [];
  #drafts = new Map();
  #edits = [];
  #queue = Promise.resolve();
  #tasks = 0;

  constructor(id) {
    super();
    this.id = id;
    this.url = `/api/v1/loops/${id}`;
  }

  get tracing() {
    return this.saved?.tracing ?? null;
  }

  get busy() {
    return this.#tasks > 0;
  }

  get editable() {
    return this.#outlined && !this.loop.frozen;
  }

  /** Resolves once everything asked for so far has been saved or refused. */
  settled() {
    return this.#queue;
  }

  async load() {
    this.#take(await this.#read());
  }

  /** While the loop is being traced, wait for that. */
  follow() {
    const untilTraced = async () => {
      while (this.loop?.state === "tracing" && !this.busy) {
        // A colleague's job cannot be waited for.
        if (!this.#tracingJob) await sleep(PAUSE_IN_FOLLOWING_MS);
        const shown = await poll(`${this.url}/viewer?job_id=${this.#tracingJob ?? ""}`);
        if (!this.busy) this.#take(shown);
      }
    };
    return (this.#following ??= untilTraced().finally(() => (this.#following = null)));
  }

  /** What was drawn and is still being saved, or else the tracing's contour. A loop of no apical view has none. */
  contourAt(frame, chamber = "lv") {
    if (!this.#outlined) return null;
    const contour = this.#drafts.get(`${chamber} ${frame}`) ?? this.tracing[CHAMBERS[chamber].traced]?.[frame];
    return contour?.every(([x]) => x !== null) ? contour : null;
  }

  draw(frame, contour, chamber, pauseMs) {
    const points = contour.map((point) => point.map((value) => Math.round(value * 100) / 100));
    const [draft, { drawn }] = [`${chamber} ${frame}`, CHAMBERS[chamber]];
    this.#drafts.set(draft, points);
    const done = this.edit((now) => ({ [drawn]: { ...now[drawn], [frame]: points } }), pauseMs);
    return done.finally(() => {
      if (this.#drafts.get(draft) === points) this.#drafts.delete(draft);
      this.dispatchEvent(new Event("drawn"));
    });
  }

  /** `change` takes the corrections so far and returns those to replace. */
  edit(change, pauseMs = PAUSE_BEFORE_SAVING_MS) {
    this.#edits.push(change);
    return this.#inTurn(async () => {
      if (this.#edits.at(-1) !== change) return;
      if (pauseMs) await sleep(pauseMs);
      if (this.#edits.at(-1) !== change) return;
      [this.#sent, this.refused] = [this.#edits.splice(0), []];
      const params = this.#sent.reduce((now, edit) => ({ ...now, ...edit(now) }), this.saved.corrections);
      await this.#undoably(() => this.#run("correct", params));
      this.#sent = [];
    });
  }

  redoRefused() {
    for (const change of this.refused.splice(0)) this.edit(change);
  }

  /** Resolves to true once the loop is deleted. */
  async delete() {
    await this.#inTurn(() => api("DELETE", `${this.url}?based_on=${this.loop.version}`));
    return !this.error;
  }

  trace(params) {
    return this.#inTurn(() => this.#undoably(() => this.#run("trace", params)));
  }

  measureAgain() {
    return this.#inTurn(() => this.#undoably(() => this.#run("measure_again", {})));
  }

  restore(number) {
    return this.#inTurn(() => this.#undoably(() => this.#restore(number)));
  }

  undo() {
    return this.#inTurn(() => this.#step(this.undoable, this.redoable));
  }

  redo() {
    return this.#inTurn(() => this.#step(this.redoable, this.undoable));
  }

  accept() {
    return this.#inTurn(async () => {
      await api("POST", `${this.url}/accept`, { based_on: this.loop.version });
      await this.load();
    });
  }

  setUse(use) {
    return this.#inTurn(async () => {
      await api("PATCH", this.url, { use, based_on: this.loop.version });
      await this.load();
    });
  }

  #read() {
    return api("GET", `${this.url}/viewer`);
  }

  /** `made` counts the versions that this viewer has just added. */
  #take({ loop, saved, outlined, bullseyes, tracing_job_id }, made = 0) {
    if (loop.version < this.loop?.version) return; // overtaken by a later answer
    // Undoing across a colleague's version would throw their work away.
    if (this.loop && loop.version !== this.loop.version + made) {
      [this.undoable, this.redoable] = [[], []];
      this.dispatchEvent(new Event("busy"));
    }
    Object.assign(this, { loop, saved, bullseyes });
    [this.#outlined, this.#tracingJob] = [outlined, tracing_job_id];
    this.dispatchEvent(new Event("change"));
  }

  async #run(kind, params) {
    const body = { kind, params: { ...params, loop_id: this.id, based_on: this.loop.version } };
    const { id } = await api("POST", "/api/v1/jobs", body);
    for (;;) {
      const shown = await poll(`${this.url}/viewer?job_id=${id}`);
      if (hasSucceeded(shown.job)) return shown;
    }
  }

  async #restore(number) {
    await api("POST", `${this.url}/versions`, { restore: number, based_on: this.loop.version });
    return this.#read();
  }

  /** `change` resolves to what the server shows after it. */
  async #undoably(change) {
    const before = this.loop.version;
    const shown = await change();
    if (before) this.undoable.push(before);
    this.redoable = [];
    this.#take(shown, 1);
  }

  async #step(from, to) {
    if (!from.length) return;
    const before = this.loop.version;
    const shown = await this.#restore(from.pop());
    to.push(before);
    this.#take(shown, 1);
  }

  /** After a refusal, whatever was waiting behind it is dropped: it was meant for a version that is gone. */
  #inTurn(task) {
    if (!this.busy) this.error = null;
    this.#count(1);
    this.#queue = this.#queue
      .then(() => (this.error ? null : task()))
      .catch((error) => this.#recover(error))
      .finally(() => this.#count(-1));
    return this.#queue;
  }

  async #recover(error) {
    const before = this.loop.version;
    this.error = error.message;
    const lost = [...this.#sent.splice(0), ...this.#edits.splice(0)];
    await this.load().catch(() => this.dispatchEvent(new Event("change")));
    if (this.loop.version !== before) this.refused = lost;
  }

  #count(step) {
    this.#tasks += step;
    this.dispatchEvent(new Event("busy"));
  }
}

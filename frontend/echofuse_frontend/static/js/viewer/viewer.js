// The loop viewer and editor, on the markup of templates/loops/viewer.html.
// Events: "saved" after a change has reached the server, "traced" when a job that it did not start has ended,
// and "elsewhere" (detail: a segment of another view).

import { element } from "../dom.js";
import { readForm } from "../forms.js";
import { savePicture } from "../picture.js";
import { Bullseye } from "./bullseye.js";
import { Curves } from "./curves.js";
import { Frames } from "./frames.js";
import { layerChoice } from "./layer.js";
import { showMeasurements, showSegments, showVerdict, showVersions } from "./panel.js";
import { Playhead } from "./playhead.js";
import { PLOTS } from "./plots.js";
import { Session } from "./session.js";
import { Stage } from "./stage.js";

const STILL = matchMedia("(prefers-reduced-motion: reduce)").matches;
const framesUrl = (id) => `/api/v1/loops/${id}/frames`;

export class Viewer extends EventTarget {
  session = null;
  #frames = null;
  #picked = null;
  #plot = "strain";
  #chamber = "lv";
  #prepared = null;

  constructor(root) {
    super();
    this.root = root;
    this.design = JSON.parse(root.querySelector("script[data-design]").textContent);
    this.stage = new Stage(root.querySelector(".stage"));
    this.curves = new Curves(this.#part("curves"));
    this.bullseye = new Bullseye(this.#part("bullseye"), this.design.bullseye);
    this.playhead = new Playhead();
    this.#link();
    this.#bindControls();
    addEventListener("keydown", (event) => this.#shortcut(event));
    addEventListener("beforeunload", (event) => this.session?.busy && event.preventDefault());
  }

  async open(id, picked = null) {
    await this.session?.settled();
    const session = this.#prepared?.session.id === id ? this.#prepared.session : new Session(id);
    [this.session, this.#frames, this.#picked] = [session, null, picked];
    this.playhead.seek(0);
    this.stage.clear();
    this.#press("zoom", this.stage.zoomTo(null));
    this.#part("do=undo").disabled = this.#part("do=redo").disabled = true;
    session.addEventListener("change", () => session === this.session && this.#render());
    session.addEventListener("busy", () => session === this.session && this.#showBusy());
    session.addEventListener("drawn", () => session === this.session && this.#showContours());
    await this.reload();
  }

  /** Load a loop ahead of opening it. If that fails, opening it tries again and says why. */
  prepare(id) {
    const prepared = { session: new Session(id), frames: null };
    const load = async () => {
      await prepared.session.load();
      prepared.frames = new Frames(framesUrl(id), prepared.session.loop.film);
      this.#prepared = prepared;
      await prepared.frames.load();
    };
    this.#prepared = null;
    load().catch(() => {});
  }

  /** Pause at end-diastole, with the keyboard on the contour's first point. */
  async startCorrecting() {
    this.#actions["go-ed"]();
    await this.#showFrame();
    this.root.querySelector(".handles circle")?.focus({ preventScroll: true });
  }

  /** Read the loop again, as when a job that this page did not start has finished. */
  async reload() {
    const { session } = this;
    const fail = (error) => session === this.session && this.#showError(error);
    await session.load().catch(fail);
    if (session.loop?.state === "tracing") session.follow().then(() => this.dispatchEvent(new Event("traced")), fail);
  }

  #part(name) {
    return this.root.querySelector(`[data-${name}]`);
  }

  #showError(error) {
    this.root.hidden = false;
    this.#part("error").textContent = error.message;
  }

  /** The first frame is asked for at once, without waiting for the other frames. */
  #openFilm({ film, id }) {
    if (!film || this.#frames) return;
    const frames = this.#prepared?.session === this.session ? this.#prepared.frames : new Frames(framesUrl(id), film);
    this.#prepared = null;
    this.#frames = frames;
    this.root.hidden = this.#part("picture").hidden = false;
    this.stage.setSize(film.width, film.height, film.pixel_aspect);
    this.playhead.setLoop(film.frame_ends.length, null);
    this.#part("scrub").max = film.frame_ends.length - 1;
    this.#showFrame()
      .then(() => frames.load())
      .then(() => frames === this.#frames && !STILL && !this.playhead.touched && this.playhead.play())
      .catch((error) => this.#showError(error));
    this.playhead.touched = false;
  }

  async #showFrame() {
    const [{ frame }, frames] = [this.playhead, this.#frames];
    if (!frames) return;
    const picture = await frames.picture(frame);
    if (frames !== this.#frames || frame !== this.playhead.frame) return;
    const { tracing } = this.session;
    this.stage.showPicture(picture);
    this.#showContours();
    this.curves.moveCursor(frame);
    const time = tracing?.frame_times_ms ? ` · ${Math.round(tracing.frame_times_ms[frame])} ms` : "";
    const phase = ["ED", "ES"].find((name) => tracing?.beats.some((b) => b[`${name.toLowerCase()}_frame`] === frame));
    this.#part("scrub").value = frame;
    this.#part("position").textContent = `${frame + 1} / ${this.playhead.count}${time}${phase ? ` · ${phase}` : ""}`;
  }

  /** The chosen layer, if this tracing has it. */
  get #layer() {
    return this.session.tracing?.outer_layers[layerChoice.value] ? layerChoice.value : "endo";
  }

  get #strain() {
    return this.session.tracing?.outer_layers[this.#layer] ?? this.session.tracing;
  }

  /** The chamber that is being edited; as thin lines, the other chamber and the chosen layer. */
  #showContours() {
    const [{ frame }, { session }] = [this.playhead, this];
    const other = session.contourAt(frame, this.#chamber === "lv" ? "la" : "lv");
    const layer = this.#layer === "endo" ? null : this.#strain?.contours?.[frame];
    this.stage.showContour(session.contourAt(frame, this.#chamber));
    this.stage.showGuides([other, layer].filter(Boolean));
  }

  #render() {
    const { loop, tracing, saved, editable, bullseyes } = this.session;
    const measured = Boolean(tracing?.beats.length) && tracing.verdict !== "rejected";
    // JSON objects put numeric keys in ascending order, and the contour's order is needed.
    if (tracing) tracing.order = Object.keys(tracing.segments).length ? this.design.segments[tracing.view] : [];
    if (!tracing?.la_contours) this.#chamber = "lv";
    if (!tracing?.la_curve && this.#plot === "atrium") this.#plot = "strain";
    this.#choose({ chambers: this.#chamber, plots: this.#plot });
    this.root.hidden = false;
    this.#openFilm(loop);
    const shown = {
      picture: Boolean(loop.film),
      measured,
      editable,
      traced: loop.version > 0,
      open: !loop.frozen,
      acceptable: loop.state === "review" && !loop.frozen,
      untimed: Boolean(tracing) && !tracing.frame_times_ms && this.playhead.count > 1,
      outdated: loop.outdated,
      layered: Object.keys(tracing?.outer_layers ?? {}).length > 0,
      atrium: Boolean(tracing?.la_contours),
      "atrial-strain": Boolean(tracing?.la_curve),
      aside: loop.use === "set_aside",
      usable: loop.use !== "set_aside",
    };
    for (const part of this.root.querySelectorAll("[data-when]")) {
      part.hidden = !part.dataset.when.split(" ").every((condition) => shown[condition]);
    }
    this.root.classList.toggle("measured", measured);
    showVerdict(this.root, this.session, this.design);
    showVersions(this.root, loop);
    this.stage.setEditable(editable);
    this.stage.setSegments(measured && this.#chamber === "lv" ? this.#overlay(tracing) : []);
    if (tracing) {
      this.playhead.setLoop(this.playhead.count, tracing.frame_times_ms);
      this.#fillControls(saved);
    }
    if (measured) {
      showMeasurements(this.root, tracing, this.#strain, this.design);
      showSegments(this.root, this.session, this.#strain, this.design);
      this.curves.show(tracing, PLOTS[this.#plot](tracing, this.#strain, this.design.colours));
      this.bullseye.show(bullseyes[this.#layer]);
    }
    this.#pick(this.#picked);
    this.#showFrame().catch((error) => this.#showError(error));
  }

  #overlay(tracing) {
    const { borders, colours } = this.design;
    return tracing.order.map((number, index) => ({
      number,
      label: number,
      colour: colours[index],
      start: borders[index],
      end: borders[index + 1],
      dimmed: ["failed", "excluded"].includes(tracing.segments[number].grade),
    }));
  }

  #fillControls({ tracing, corrections, entered_spacing_mm, entered_fps }) {
    const beats = tracing.beats.map((beat, index) =>
      element("option", { value: index }, `Beat ${index + 1}${beat.irregular ? " (irregular)" : ""}`),
    );
    const median = element("option", { value: "" }, beats.length > 1 ? `Median of ${beats.length}` : "One beat");
    this.#part("beat").replaceChildren(median, ...(beats.length > 1 ? beats : []));
    this.#part("beat").value = beats.length > 1 ? (corrections.beat ?? "") : "";
    this.#part("view").value = tracing.view ?? "";
    const { spacing_mm, fps } = this.#part("scale").elements;
    Object.assign(spacing_mm, { value: entered_spacing_mm ?? "", placeholder: tracing.spacing_mm?.[0].toFixed(3) ?? "" });
    fps.value = entered_fps ?? "";
    const sources = tracing.ed_source ? `ED by ${tracing.ed_source}, ES by ${tracing.es_source}.` : "";
    this.#part("sources").textContent = sources;
  }

  #showBusy() {
    const { busy, undoable, redoable, error } = this.session;
    this.#part("saving").hidden = !busy;
    this.#part("do=undo").disabled = !undoable.length && !busy;
    this.#part("do=redo").disabled = !redoable.length;
    this.#part("error").textContent = error ?? "";
    if (busy) return;
    this.#showContours();
    this.dispatchEvent(new Event("saved"));
  }

  #pick(number) {
    this.#picked = number;
    for (const part of [this.stage, this.curves, this.bullseye]) part.highlight(number);
    for (const row of this.root.querySelectorAll("tr[data-segment]")) {
      row.querySelector("button").ariaPressed = Number(row.dataset.segment) === number;
    }
  }

  #toggle(number) {
    if (number && number !== 17 && !this.session.tracing?.order.includes(number)) {
      this.dispatchEvent(new CustomEvent("elsewhere", { detail: number }));
    } else {
      this.#pick(number === this.#picked ? null : number);
    }
  }

  #link() {
    const { playhead, stage, curves, bullseye } = this;
    playhead.addEventListener("frame", () => this.#showFrame().catch((error) => this.#showError(error)));
    playhead.addEventListener("state", () => {
      this.root.classList.toggle("playing", playhead.playing);
      this.#part("do=play").ariaLabel = playhead.playing ? "Pause" : "Play";
    });
    for (const source of [stage, curves, bullseye]) source.addEventListener("pick", ({ detail }) => this.#toggle(detail));
    layerChoice.addEventListener("change", () => this.session?.loop && this.#render());
    curves.addEventListener("seek", ({ detail }) => playhead.seek(detail));
    stage.addEventListener("grab", () => playhead.seek(playhead.frame));
    stage.addEventListener("draw", ({ detail }) => this.session.draw(playhead.frame, detail, this.#chamber, 0));
    stage.addEventListener("nudge", ({ detail }) => this.session.draw(playhead.frame, detail, this.#chamber));
  }

  #actions = {
    play: () => this.playhead.toggle(),
    back: () => this.playhead.seek(this.playhead.frame - 1),
    forward: () => this.playhead.seek(this.playhead.frame + 1),
    "go-ed": () => this.playhead.seek(this.session.tracing?.ed_frame ?? 0),
    "go-es": () => this.playhead.seek(this.session.tracing?.es_frame ?? 0),
    "set-ed": () => this.#setPhase("ed_frame"),
    "set-es": () => this.#setPhase("es_frame"),
    undo: () => this.session.undo(),
    redo: () => this.session.redo(),
    accept: () => this.session.accept(),
    "measure-again": () => this.session.measureAgain(),
    mirror: () => this.session.edit(() => ({ mirrored: !this.session.tracing.mirrored })),
    overlay: () => this.#press("overlay", !this.root.classList.toggle("plain")),
    zoom: () => this.#press("zoom", this.stage.zoomTo(this.stage.zoomed ? null : this.#edited())),
    "save-curves": () => savePicture(this.curves.svg, this.curves.svg.closest(".card"), "curves"),
    choose: () => this.session.setUse("chosen"),
    "set-aside": () => this.session.setUse("set_aside"),
    "put-back": () => this.session.setUse("automatic"),
  };

  #press(name, pressed) {
    this.#part(`do=${name}`).ariaPressed = pressed;
  }

  #edited() {
    return this.session.tracing?.[this.#chamber === "lv" ? "contours" : "la_contours"];
  }

  /** Press one button of each named group. */
  #choose(values) {
    for (const [name, value] of Object.entries(values)) {
      for (const button of this.#part(name).children) button.ariaPressed = button.value === value;
    }
  }

  #setPhase(name) {
    const { frame } = this.playhead;
    this.playhead.seek(frame);
    this.session.edit(() => ({ [name]: frame }));
  }

  #bindControls() {
    const listen = (name, type, handle) => this.#part(name).addEventListener(type, handle);
    this.root.addEventListener("click", ({ target }) => this.#actions[target.closest("[data-do]")?.dataset.do]?.());
    listen("scrub", "input", ({ target }) => this.playhead.seek(target.valueAsNumber));
    listen("speed", "change", ({ target }) => (this.playhead.speed = Number(target.value)));
    listen("view", "change", ({ target: { value } }) => this.session.edit(() => ({ view: value, excluded_segments: [] })));
    listen("beat", "change", ({ target: { value } }) => this.session.edit(() => ({ beat: value ? Number(value) : null })));
    listen("versions", "click", ({ target }) => target.matches("button") && this.session.restore(Number(target.value)));
    const switches = {
      plots: (name) => (this.#plot = name),
      chambers: (chamber) => {
        this.#chamber = chamber;
        this.#plot = chamber === "la" ? "atrium" : "strain";
        if (this.stage.zoomed) this.stage.zoomTo(this.#edited());
      },
    };
    for (const [name, choose] of Object.entries(switches)) {
      listen(name, "click", ({ target }) => {
        if (!target.matches("button")) return;
        choose(target.value);
        this.#render();
      });
    }
    listen("segments", "click", ({ target }) => {
      const number = Number(target.closest("tr")?.dataset.segment);
      if (!target.matches("input")) return number && this.#toggle(number);
      const excluded = target.checked ? [] : [number];
      return this.session.edit((now) => ({
        excluded_segments: [...now.excluded_segments.filter((other) => other !== number), ...excluded],
      }));
    });
    for (const [name, act] of [
      ["scale", (values) => this.session.edit(() => values)],
      ["retrace", (values) => this.session.trace(values)],
    ]) {
      listen(name, "submit", (event) => {
        event.preventDefault();
        act(readForm(event.target));
      });
    }
  }

  #shortcut(event) {
    if (!this.#frames || event.altKey || event.target.closest("input:not([type=checkbox]), select, textarea, dialog")) return;
    const withCommand = { z: event.shiftKey ? "redo" : "undo", y: "redo" };
    const plain = { arrowleft: "back", arrowright: "forward", d: "go-ed", s: "go-es", o: "overlay", z: "zoom" };
    // Space presses a focused control, and arrows scroll a focused table.
    if (!event.target.closest("button, a, summary, input")) plain[" "] = "play";
    if (event.target.closest(".table-scroll") && event.key.startsWith("Arrow")) return;
    const action = (event.ctrlKey || event.metaKey ? withCommand : plain)[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    this.#actions[action]();
  }
}

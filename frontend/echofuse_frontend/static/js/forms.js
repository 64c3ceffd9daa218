// Forms and buttons that call the REST API, as declared by their data attributes (see templates/forms.html).

import { api } from "./api.js";
import { confirmed } from "./dialogs.js";
import { on } from "./dom.js";
import { showInPlace } from "./navigation.js";
import { toast, toastNext } from "./toast.js";

/** Return a form's fields as a JSON value. Dotted names nest, and checkboxes with `data-list` form a list. */
export function readForm(form) {
  const body = {};
  for (const control of form.querySelectorAll("[name]:enabled")) {
    const value = readControl(control);
    if (value === undefined) continue;
    const path = control.name.split(".");
    const key = path.pop();
    const parent = path.reduce((object, part) => (object[part] ??= {}), body);
    if ("list" in control.dataset) (parent[key] ??= []).push(value);
    else parent[key] = value;
  }
  return body;
}

function items(text, separator = ",") {
  return text.split(separator).map((item) => item.trim()).filter(Boolean);
}

export function readControl(control) {
  const { type, value, checked, dataset } = control;
  if (type === "checkbox" && !("list" in dataset)) return checked;
  if ((type === "checkbox" || type === "radio") && !checked) return undefined;
  if (dataset.type === "lines") return items(value, "\n");
  if (value === "") return dataset.empty === "null" ? null : undefined;
  if (dataset.type === "names") return items(value);
  // What is no number goes as it was typed, for the server to name in its refusal.
  if (dataset.type === "numbers") return items(value).map((item) => (Number.isFinite(+item) ? +item : item));
  if (type === "number") return control.valueAsNumber;
  if (dataset.type !== "json") return value;
  try {
    return JSON.parse(value);
  } catch {
    throw new Error(`${control.labels[0].querySelector(".label").textContent} is not valid JSON.`);
  }
}

/** Go where `then` says: "stay", "reload", or an address with {fields} of the answer. */
export function proceed({ then = "reload", done, inPlace }, answer) {
  if (done) (then === "stay" ? toast : toastNext)(done);
  if (then === "reload") location.reload();
  else if (then !== "stay") {
    const address = then.replace(/{(\w+)}/g, (_, field) => answer[field]);
    if (inPlace) showInPlace(address);
    else location.assign(address);
  }
}

async function send(source, button, readBody) {
  if (button.ariaBusy) return;
  const { api: call, confirm, then } = source.dataset;
  if (confirm && !(await confirmed(confirm, button.textContent.trim()))) return;
  const errorLine = source.querySelector(".form-error");
  errorLine?.replaceChildren();
  button.ariaBusy = "true";
  try {
    const [method, url] = call.split(" ");
    const answer = await api(method, url, readBody());
    source.dispatchEvent(new CustomEvent("done", { detail: answer, bubbles: true }));
    proceed(source.dataset, answer);
    // Otherwise the button stays busy until the next page arrives, so a second click does nothing.
    if (then === "stay") button.ariaBusy = null;
  } catch (error) {
    button.ariaBusy = null;
    if (errorLine) errorLine.textContent = error.message;
    else toast(error.message, "bad");
    source.dispatchEvent(new CustomEvent("refused", { detail: error, bubbles: true }));
  }
}

on("submit", "form[data-api]", (form, event) => {
  event.preventDefault();
  // A page whose fields do not fit `readForm` gives its form a `readBody` of its own.
  send(form, event.submitter ?? form, () => (form.readBody ?? readForm)(form));
});

on("click", "button[data-api]", (button) => {
  send(button, button, () => button.dataset.body && JSON.parse(button.dataset.body));
});

on("change", "form[data-filter]", (form) => form.requestSubmit());

// The Back button can bring a page back just as it was left.
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll(".button[aria-busy]")) button.ariaBusy = null;
});

// An analysis's form: column pickers that follow the chosen table, and the curl command that follows the form.

import { api } from "../api.js";
import { element, on } from "../dom.js";
import { expectFigures } from "../figure.js";
import { readForm } from "../forms.js";
import { toast } from "../toast.js";

const form = document.getElementById("analysis");

function shellQuoted(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function curlCommand() {
  return [
    `curl ${shellQuoted(`${location.origin}/api/v1/jobs`)}`,
    '-H "Authorization: Bearer $ECHOFUSE_TOKEN"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(JSON.stringify(readForm(form), null, 2))}`,
  ].join(" \\\n  ");
}

function refresh() {
  for (const list of form.querySelectorAll(".choices")) {
    const ticked = list.querySelectorAll(":checked").length;
    list.querySelector("output").value = ticked ? `${ticked} chosen` : "";
  }
  try {
    document.getElementById("curl").textContent = curlCommand();
  } catch (error) {
    document.getElementById("curl").textContent = `# ${error.message}`;
  }
}

/** Name a column, with its values if it has only two or three: those are the likely outcomes and groups. */
function describe({ name, levels }) {
  return levels.length && levels.length <= 3 ? `${name} (${levels.join(", ")})` : name;
}

function offer(picker, columns) {
  const usable = columns.filter((column) => !("numeric" in picker.dataset) || column.kind === "number");
  // What the page came with holds only until the user has had a list to choose from.
  const chosen = [JSON.parse(picker.dataset.chosen), ...[...picker.querySelectorAll(":checked")].map((box) => box.value)].flat();
  if (usable.length) picker.dataset.chosen = "null";

  if (picker instanceof HTMLSelectElement) {
    const options = usable.map((column) => new Option(describe(column), column.name, false, chosen.includes(column.name)));
    picker.replaceChildren(picker.options[0], ...options);
  } else if (usable.length) {
    const boxes = usable.map(({ name }) => {
      const box = element("input", { type: "checkbox", name: picker.dataset.name, value: name, checked: chosen.includes(name) });
      box.dataset.list = "";
      return element("label", { className: "check" }, box, name);
    });
    picker.querySelector(".checklist").replaceChildren(...boxes);
  } else {
    picker.querySelector(".checklist").replaceChildren(element("span", { className: "muted" }, "No columns to choose from."));
  }
}

function followTable(source) {
  const table = form.elements[`params.${source}`];
  const load = async () => {
    const id = table.value;
    const columns = id ? (await api("GET", `/api/v1/datasets/${id}`)).summary.columns : [];
    if (id !== table.value) return;
    for (const picker of form.querySelectorAll(`[data-columns-of="${source}"]`)) offer(picker, columns);
    refresh();
  };
  const tryLoad = () => load().catch((problem) => toast(problem.message, "bad"));
  table.addEventListener("change", tryLoad);
  // On pageshow, since the Back button restores the chosen table only after this script has run.
  addEventListener("pageshow", () => table.value && tryLoad());
}

on("input", ".choices [type=search]", (search) => {
  for (const label of search.closest(".choices").querySelectorAll(".check")) {
    label.hidden = !label.textContent.toLowerCase().includes(search.value.trim().toLowerCase());
  }
});

on("keydown", ".choices [type=search]", (_, event) => event.key === "Enter" && event.preventDefault());

on("click", "[data-tick]", (button) => {
  const all = button.dataset.tick === "all";
  for (const box of button.closest(".choices").querySelectorAll(all ? ".check:not([hidden]) input" : ":checked")) {
    box.checked = all;
  }
  refresh();
});

// A browser cannot point at a faulty field that is folded away.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
form.addEventListener("input", refresh);
// The result shows in place, with the Plotly that loaded while the form was filled in. Back finds the same settings.
addEventListener("pageshow", () => setTimeout(expectFigures));
form.dataset.inPlace = "true";
form.addEventListener("done", ({ detail: job }) => history.replaceState(null, "", `?like=${job.id}`));

new Set([...form.querySelectorAll("[data-columns-of]")].map((picker) => picker.dataset.columnsOf)).forEach(followTable);
refresh();

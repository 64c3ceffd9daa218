// Screen a table as soon as it is dropped, unless there is something to ask first.

import { api } from "../api.js";
import { expectFigures } from "../figure.js";
import { readForm } from "../forms.js";
import { toastNext } from "../toast.js";

const form = document.getElementById("table");
const zone = document.getElementById("upload");

async function screenUploaded(dataset) {
  form.elements["params.dataset_id"].add(new Option(dataset.name, dataset.id, false, true));
  const { questions } = await api("GET", `/api/v1/datasets/${dataset.id}/mapping`);
  if (questions.some((question) => question.required && question.answer === null)) {
    toastNext("The table is uploaded. Answer the questions about it, then screen it.");
    location.assign(`/datasets/${dataset.id}`);
    return;
  }
  zone.report(`Uploaded ${dataset.name}.`);
  const source = form.elements["params.source"];
  const { sourceColumn } = form.querySelector("[data-source-column]").dataset;
  if (source) source.required = !dataset.columns.includes(sourceColumn);
  form.requestSubmit();
}

function readWithAnswers() {
  const { kind, params } = readForm(form);
  const answers = [...form.querySelectorAll("[data-question]")].map((picker) => [picker.dataset.question, picker.value]);
  return { kind, params: { ...params, answers: Object.fromEntries(answers) } };
}

if (form) {
  form.readBody = readWithAnswers;
  // The result shows in place, with the Plotly that loaded meanwhile.
  form.dataset.inPlace = "true";
  addEventListener("pageshow", () => setTimeout(expectFigures));
}
zone?.addEventListener("done", ({ detail }) => screenUploaded(detail).catch((problem) => zone.refuse(problem.message)));

// Searching the PACS, and fetching what it has.

import { api, waitForJob } from "../api.js";
import { element, on } from "../dom.js";

const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const form = document.getElementById("exam-search");
const exams = document.getElementById("exams");

const day = (text) => (text ? DAY.format(new Date(text)) : "–");
const link = (text, href) => element("a", { className: "button small", href }, text);

async function fetchExam({ peer_id, study_uid }, button, status) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  status.replaceChildren();
  try {
    const job = await api("POST", "/api/v1/jobs", { kind: "fetch_exams", params: { peer_id, study_uids: [study_uid] } });
    await waitForJob(job.id);
    const { study_ids, missing, waiting } = (await api("GET", `/api/v1/jobs/${job.id}`)).result;
    if (study_ids.length) status.append(link("Open", `/studies/${study_ids[0]}`));
    if (waiting) status.append(link("See the inbox", "/inbox"));
    if (missing) status.append(` Images that did not come: ${missing}.`);
    if (!status.hasChildNodes()) status.append("It holds no loop.");
    button.hidden = !missing;
  } catch (error) {
    status.append(element("span", { className: "form-error" }, error.message));
  }
  button.ariaBusy = null;
}

function row(exam) {
  const { name, record_number, issuer, birth_date } = exam.patient;
  const status = element("span", { role: "status" }, exam.study_id ? link("Open", `/studies/${exam.study_id}`) : "");
  const button = element("button", { type: "button", className: "button small" }, exam.study_id ? "Fetch again" : "Fetch");
  button.toggleAttribute("data-new", !exam.study_id);
  button.onclick = () => fetchExam(exam, button, status);
  const cells = [
    name ?? "Unnamed patient",
    `${record_number ?? "–"}${issuer ? ` (${issuer})` : ""}`,
    day(birth_date),
    [day(exam.study_date), exam.study_time?.slice(0, 5)].filter(Boolean).join(", "),
    exam.accession_number ?? "–",
    exam.description ?? "–",
    exam.peer,
    element("div", { className: "row" }, button, status),
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

form.addEventListener("done", ({ detail: found }) => {
  const notices = found.warnings.map((text) => element("p", { className: "notice warn" }, text));
  if (!found.exams.length && !notices.length) notices.push(element("p", { className: "notice" }, "No exam matches."));
  document.getElementById("warnings").replaceChildren(...notices);
  exams.querySelector("tbody").replaceChildren(...found.exams.map(row));
  exams.hidden = !found.exams.length;
});
on("click", "#fetch-all", () => exams.querySelectorAll("[data-new]:not([hidden])").forEach((button) => button.click()));
if (form.elements.patient_id) addEventListener("load", () => form.querySelector("button").click());

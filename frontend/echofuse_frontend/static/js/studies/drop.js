// Sending a drop of files, and telling afterwards which were turned away. File names often hold a patient's
// name, so the server keeps none for a study: they travel to the next page in this tab's storage.

import { api } from "../api.js";
import { element } from "../dom.js";

const BATCH_BYTES = 256 * 1024 * 1024;
const BATCH_FILES = 900;
const CARRIED = "echofuse.turned-away";
const OUTCOMES = { duplicate: "Already here", set_aside: "Set aside", stopped: "Stopped" };

const pathOf = (file) => file.path || file.webkitRelativePath || file.name;

/** Still images stay together in one batch, since they may be the frames of one loop. */
function batches(files) {
  const isStill = (file) => /\.(png|jpe?g|tiff?|bmp|webp)$/i.test(file.name);
  const made = [[]];
  let bytes = 0;
  for (const file of files.filter((file) => !isStill(file))) {
    if (made.at(-1).length && (bytes + file.size > BATCH_BYTES || made.at(-1).length >= BATCH_FILES)) {
      made.push([]);
      bytes = 0;
    }
    made.at(-1).push(file);
    bytes += file.size;
  }
  made.at(-1).push(...files.filter(isStill));
  return made;
}

/** `url(studyId)` says where a batch goes, given the study that earlier ones went to; `then` ends the drop. */
export function takeDrops(zone, { url, then }) {
  zone.addEventListener("files", async ({ detail: files }) => {
    const total = files.reduce((sum, file) => sum + file.size, 1);
    const turnedAway = [];
    let [studyId, sent, filed] = [null, 0, false];
    for (const batch of batches(files)) {
      const size = batch.reduce((sum, file) => sum + file.size, 0);
      const body = new FormData();
      for (const file of batch) body.append("file", file, pathOf(file));
      const report = (share) => zone.report(share < 1 ? "Uploading" : "Reading headers", (sent + share * size) / total);
      report(0);
      const answer = await api("POST", url(studyId), body, report).catch(({ message }) => ({
        results: [{ files: [...batch.keys()], outcome: "stopped", reason: message }],
      }));
      studyId = answer.study_id ?? studyId;
      sent += size;
      for (const { files: positions, outcome, reason } of answer.results) {
        const name = batch[positions[0]].name + (positions.length > 1 ? ` and ${positions.length - 1} more` : "");
        filed ||= ["added", "duplicate"].includes(outcome);
        if (outcome !== "added") turnedAway.push(`${OUTCOMES[outcome]}: ${name}. ${reason ?? ""}`.trim());
      }
    }
    if (!filed) return zone.refuse(turnedAway.join("\n"));
    sessionStorage.setItem(CARRIED, JSON.stringify(turnedAway));
    return then(studyId);
  });
}

export function showTurnedAway(notice) {
  const lines = JSON.parse(sessionStorage.getItem(CARRIED) ?? "[]");
  sessionStorage.removeItem(CARRIED);
  notice.querySelector("ul").replaceChildren(...lines.map((line) => element("li", {}, line)));
  notice.hidden = !lines.length;
}

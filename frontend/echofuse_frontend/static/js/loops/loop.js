// The page of one loop that lies in no study.

import { pauseAfter, sleep } from "../pace.js";
import { Viewer } from "../viewer/viewer.js";

const root = document.getElementById("viewer");
const viewer = new Viewer(root);

await viewer.open(root.closest("[data-loop]").dataset.loop);
const started = performance.now();
while (viewer.session.loop?.state === "tracing") {
  await sleep(pauseAfter(started));
  await viewer.reload();
}

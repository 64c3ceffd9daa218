// The page of one loop that lies in no study.

import { Viewer } from "../viewer/viewer.js";

const root = document.getElementById("viewer");

new Viewer(root).open(root.closest("[data-loop]").dataset.loop);

// Recording outcomes. A row stays where it is once answered, so that a second click cannot land on the next patient.

import { on } from "../dom.js";

on("done", "[data-outcome] button", (pressed) => {
  for (const button of pressed.parentElement.children) button.ariaPressed = button === pressed;
  document.getElementById("cohorts").refresh();
});

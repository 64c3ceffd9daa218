// What every page can use. Each module wires itself to the elements and attributes it is named for.

import "./dialogs.js";
import "./dropzone.js";
import "./expiry.js";
import "./figure.js";
import "./folding.js";
import "./forms.js";
import "./live.js";
import "./text.js";

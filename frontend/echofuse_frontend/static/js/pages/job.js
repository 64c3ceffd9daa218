// The page of a job that has not finished.

import { expectFigures } from "../figure.js";

expectFigures();

// The viewer's words and numbers: verdict, measurements, the segments' table and the versions.

import { element } from "../dom.js";
import { written } from "./numbers.js";

const VERDICTS = {
  good: ["good", "Good"],
  accepted: ["good", "Accepted"],
  review: ["warn", "Needs review"],
  rejected: ["bad", "Rejected for strain"],
  failed: ["bad", "Could not be traced"],
  tracing: ["info", "Tracing"],
  untraced: ["neutral", "Not traced yet"],
};

const listed = (remarks) => remarks.map((remark) => element("li", {}, remark));

/** A value, with half its 90% interval after it where that is known. */
function withInterval(holder, { key, digits, uncertainty }) {
  const half = holder[key] === null ? null : holder[uncertainty];
  const interval = half ? element("span", { className: "interval", title: "90% interval" }, ` ±${written(half, digits)}`) : "";
  return [written(holder[key], digits), interval];
}

/** Give each reason once, after the measures that it withholds. */
function explained(notMeasured, measures) {
  return Object.entries(Object.groupBy(Object.keys(notMeasured), (key) => notMeasured[key])).map(([reason, keys]) => {
    const names = keys.map((key) => measures[key]?.label.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase()));
    return names.some(Boolean) ? `No ${names.filter(Boolean).join(" or ")}. ${reason}` : reason;
  });
}

export function showVerdict(root, { loop, tracing, error }, { measures }) {
  const [tone, title] = VERDICTS[loop.state];
  const notice = root.querySelector("[data-verdict]");
  const by = loop.state === "accepted" ? ` by ${loop.versions[0].accepted_by}` : "";
  notice.className = `notice ${tone}`;
  notice.querySelector("strong").textContent = `${loop.label}: ${title}${by}`;
  notice.querySelector("ul").replaceChildren(...listed(loop.reasons));
  const gaps = tracing && tracing.verdict !== "rejected" ? explained(tracing.not_measured, measures) : [];
  root.querySelector("[data-notes]").replaceChildren(...listed([...gaps, ...(tracing?.notes ?? [])]));
  root.querySelector("[data-error]").textContent = error ?? "";
}

/** `strain` is the chosen layer's part of the tracing. */
export function showMeasurements(root, tracing, strain, { measures, layers }) {
  for (const stat of root.querySelectorAll("[data-measure]")) {
    const measure = measures[stat.dataset.measure];
    const holder = measure.layered ? strain : tracing;
    stat.querySelector("[data-value]").replaceChildren(...withInterval(holder, measure));
    stat.querySelector("[data-unit]").hidden = holder[measure.key] === null;
  }
  for (const name of root.querySelectorAll("[data-layer-name]")) name.textContent = strain.layer;
  const { men, women } = Object.values(layers).find(({ name }) => name === strain.layer).normal;
  const limits = `${written(men[1], 1)}% in men, ${written(women[1], 1)}% in women`;
  root.querySelector("[data-normal]").textContent = `Limit of normal GLS: ${limits}.`;
}

export function showSegments(root, { tracing, editable }, strain, { colours, measures, of_segment }) {
  const segments = [...tracing.order.map((number) => strain.segments[number]), strain.apical_cap].filter(Boolean);
  const rows = segments.map((segment, index) => {
    const swatch = element("span", { className: "swatch" });
    swatch.style.background = colours[index] ?? "none";
    const name = element("button", { type: "button" }, swatch, `${segment.number} ${segment.name}`);
    const included = element("input", {
      type: "checkbox",
      checked: segment.grade !== "excluded",
      disabled: !editable,
      ariaLabel: `Include segment ${segment.number}`,
    });
    const numbers = of_segment.map((key) => element("td", { className: "num" }, ...withInterval(segment, measures[key])));
    const tone = { good: "good", fair: "warn", failed: "bad", excluded: "neutral" }[segment.grade];
    const grade = element("td", {}, element("span", { className: `badge ${tone}` }, segment.grade));
    const row = element("tr", {}, element("th", { scope: "row" }, name), ...numbers, grade, element("td", {}, included));
    row.dataset.segment = segment.number;
    return row;
  });
  replaceRows(root.querySelector("[data-segments] tbody"), rows);
}

export function showVersions(root, loop) {
  const rows = loop.versions.map((version) => {
    const when = document.createElement("local-time");
    when.setAttribute("datetime", version.created_at);
    const restore = element("button", { type: "button", className: "button small" }, "Restore");
    Object.assign(restore, { value: version.number, disabled: loop.frozen, ariaLabel: `Restore version ${version.number}` });
    const cells = [version.number, version.change, version.author, when].map((cell) => element("td", {}, cell));
    const numbers = [written(version.gls, 1), written(version.ef, 0)].map((n) => element("td", { className: "num" }, n));
    const action = element("td", { className: "actions" }, version.number === loop.version ? "Current" : restore);
    return element("tr", {}, ...cells, ...numbers, action);
  });
  replaceRows(root.querySelector("[data-versions] tbody"), rows);
  root.querySelector("[data-version]").textContent = loop.version;
}

/** Keep a keyboard user's place while the rows are renewed. */
function replaceRows(body, rows) {
  const controls = () => [...body.querySelectorAll("button, input")];
  const place = controls().indexOf(document.activeElement);
  body.replaceChildren(...rows);
  controls()[place]?.focus({ preventScroll: true });
}

const formats = [];

/** As the server writes numbers: a dash for what was not measured, and a true minus. */
export function written(value, digits = 0) {
  if (value === null || value === undefined) return "–";
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  formats[digits] ??= new Intl.NumberFormat("en-GB", options);
  return formats[digits].format(value).replace("-", "−");
}

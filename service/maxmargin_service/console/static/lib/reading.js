import { moment } from "./format.js";
import { inOwnWords } from "./remedies.js";

const DELIMITERS = { ";": "semicolons", "\t": "tabs", "|": "bars", ",": null };

/** Says how a data set was read, as far as that is not the usual way. */
export function howRead(dataset) {
  const {
    format,
    encoding,
    delimiter,
    decimal,
    sheet,
    header,
    missing,
    index_base: base,
  } = dataset;
  const between = delimiter in DELIMITERS ? DELIMITERS[delimiter] : delimiter && `“${delimiter}”`;
  const facts = [
    `Read as ${format}`,
    sheet && `sheet ${sheet}`,
    encoding && !/^(utf-8|ascii)/.test(encoding) && `letters of ${inOwnWords(encoding)}`,
    between && `${between} between cells`,
    decimal === "," && "decimal commas",
    header === false && "no header",
    missing && "own marks of missing values",
    dataset.case_sensitive && "letter case kept",
    base != null && `indices from ${base}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

export const uploadedAt = (dataset) => moment(dataset.created_at, "medium");

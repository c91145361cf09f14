// Takes a file from the user to a data set.
import { call, route, withQuery } from "../lib/api.js";
import { READERS } from "../lib/declarations.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { curlFold } from "./curl.js";
import { field, select } from "./fields.js";
import { fold } from "./layout.js";
import { failure, noticeOf } from "./notices.js";

const FORMATS = "CSV, Excel, Parquet, JSON, ARFF, LIBSVM or npz, plain or packed";
const choice = (choices) => () => select([["", "Detect"], ...Object.entries(choices)]);
const text = (placeholder) => () => h("input", { placeholder });
const READING_OPTIONS = {
  header: ["First row", choice({ true: "Names the columns", false: "Is data" })],
  delimiter: [
    "Delimiter",
    choice({ ",": "Comma", ";": "Semicolon", tab: "Tab", "|": "Bar", whitespace: "Spaces" }),
  ],
  decimal: ["Decimal mark", choice({ ".": "Point", ",": "Comma" })],
  date_order: [
    "Dates",
    choice({ dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" }),
  ],
  missing: ["Marks of a missing value", text("NA, ?, null and the like"), "Commas between"],
  case_sensitive: ["Letter case", () => select({ "": "Is ignored", true: "Tells values apart" })],
  quote: ["Quotes", choice({ '"': "Double", "'": "Single", none: "Are only text" })],
  escape: ["Escape character", choice({ "\\": "Backslash", none: "None" })],
  encoding: ["Encoding", text("Detect")],
  sheet: ["Sheet", text("The largest")],
  format: ["Format", choice(Object.fromEntries(READERS.map((name) => [name, name])))],
  index_base: ["First LIBSVM index", choice({ 0: "0", 1: "1" })],
  n_features: ["LIBSVM features", text("Detect")],
};

// Holds { file, reading } by data set. A browser lets a page keep a file only until a reload.
const uploads = new Map();

function dropZone(onFile) {
  const onchange = () => {
    onFile(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  };
  const input = h("input.unseen", { type: "file", onchange });
  const onDrag = (event) => {
    event.preventDefault();
    zone.classList.toggle("hovered", event.type === "dragover");
    if (event.type === "drop") onFile(event.dataTransfer.files[0]);
  };
  const zone = h(
    "label.drop",
    { ondragover: onDrag, ondragleave: onDrag, ondrop: onDrag },
    input,
    h("strong", "Drop a file here"),
    h("span.muted", FORMATS),
    h("span.button.primary", "Choose a file"),
  );
  return zone;
}

function progressView(name) {
  const [bar, words] = [h("progress", { value: 0, "aria-label": "Upload" }), h("p.muted")];
  const show = (share) => {
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
    const doing = share < 1 ? `Uploading ${name}: ${percent(share)}` : `Reading ${name}`;
    words.textContent = `${doing}. Stay on this page until it is done.`;
  };
  show(0);
  return { element: h("div.stack", words, bar), show };
}

/** `onDataset` gets each data set. The result's `reread` takes an id and changed options. */
export function uploader(onDataset, signal) {
  const outlet = h("div");
  const controls = Object.entries(READING_OPTIONS).map(([name, [label, make, hint]]) => {
    const control = make();
    return { name, control, element: field(label, control, hint) };
  });
  const reading = () => Object.fromEntries(controls.map((one) => [one.name, one.control.value]));
  const request = (file) => {
    const path = withQuery(route`datasets`, { name: file.name, ...reading() });
    return { method: "POST", path, file, signal };
  };
  const curl = curlFold(() => request({ name: "data.csv" }));
  let latest = null;

  function setReading(values) {
    for (const { name, control } of controls) control.value = values[name] ?? control.value;
    curl.refresh();
  }

  function refuse(notice) {
    const reread = (changes) => {
      setReading(changes);
      return upload(latest);
    };
    fill(outlet, failure(notice, { reread }));
    zone.control.focus();
  }

  async function upload(file) {
    if (!file || zone.hidden) return;
    if (!file.size) return refuse(`${file.name} is empty.`);
    const progress = progressView(file.name);
    [latest, zone.hidden, again.hidden] = [file, true, false];
    fill(outlet, progress.element);
    try {
      const dataset = await call({ ...request(file), onProgress: progress.show });
      uploads.set(dataset.id, { file, reading: reading() });
      zone.hidden = false;
      fill(outlet);
      onDataset(dataset);
    } catch (error) {
      const notice = noticeOf(error);
      const about = (words) => words && `${file.name} was not accepted. ${words}`;
      zone.hidden = false;
      refuse({ ...notice, detail: about(notice.detail), cause: about(notice.cause) });
    }
  }

  async function reread(id, changes) {
    const { file, reading: earlier } = uploads.get(id) ?? {};
    setReading({ ...earlier, ...changes });
    options.open = true;
    if (file && changes) return upload(file);
    [latest, again.hidden] = [file, !file];
    if (!file) fill(outlet, h("p.notice", "Choose the file again, to read it as set below."));
  }

  const zone = dropZone(upload);
  const onclick = () => upload(latest);
  const again = h("button", { type: "button", hidden: true, onclick }, "Read the file again");
  const fields = h(
    "div.fields",
    { oninput: curl.refresh },
    controls.map((one) => one.element),
  );
  const options = fold("How to read the file", fields, h("div.row", again));
  return { element: h("div.stack", zone, outlet, options, curl.element), reread };
}

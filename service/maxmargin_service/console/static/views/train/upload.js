import { call, route, withQuery } from "../../lib/api.js";
import { fill, h, page } from "../../lib/dom.js";
import { curlFold } from "../../parts/curl.js";
import { field, select } from "../../parts/fields.js";
import { heading } from "../../parts/layout.js";
import { failure, loading, reasonOf } from "../../parts/states.js";
import { earlierUploads } from "./earlier.js";

function readingOptions() {
  const choose = (name, choices) => select({ "": "Detect", ...choices }, { name });
  const delimiters = { ",": "Comma", ";": "Semicolon", tab: "Tab", "|": "Bar" };
  return h(
    "form.fields",
    { onsubmit: (event) => event.preventDefault() },
    field("First row", choose("header", { true: "Names the columns", false: "Is data" })),
    field("Delimiter", choose("delimiter", delimiters)),
    field("Decimal mark", choose("decimal", { ".": "Point", ",": "Comma" })),
    field("Encoding", h("input", { name: "encoding", placeholder: "Detect" })),
    field("Sheet", h("input", { name: "sheet", placeholder: "The largest" })),
  );
}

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
    h("span.muted", "CSV, Excel, Parquet, JSON, LIBSVM or npz, plain or packed with gzip or xz"),
    h("span.button.primary", "Choose a file"),
  );
  return zone;
}

export async function uploadView(signal) {
  const [outlet, overrides] = [h("div"), readingOptions()];
  const request = (file) => {
    const query = { name: file.name, ...Object.fromEntries(new FormData(overrides)) };
    return { method: "POST", path: withQuery(route`datasets`, query), file, signal };
  };
  const curl = curlFold(() => request({ name: "data.csv" }));
  overrides.oninput = curl.refresh;

  function refuse(message) {
    fill(outlet, failure(message));
    zone.hidden = false;
    zone.control.focus();
  }

  async function upload(file) {
    if (!file || zone.hidden) return;
    if (!file.size) return refuse(`${file.name} is empty.`);
    zone.hidden = true;
    fill(
      outlet,
      loading(`Uploading and reading ${file.name}. Stay on this page until it is done.`),
    );
    try {
      location.hash = page("train", (await call(request(file))).id);
    } catch (error) {
      refuse(`${file.name} was not accepted. ${reasonOf(error)}`);
    }
  }

  const zone = dropZone(upload);
  const earlier = await earlierUploads(signal);
  return h(
    "div.stack",
    heading("Train a model", "Start with a file of examples, one in each row."),
    h(
      "section.card.stack",
      zone,
      outlet,
      h("details", h("summary", "Say how to read the file"), overrides),
      curl.element,
    ),
    earlier,
  );
}

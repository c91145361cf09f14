import { announce, h } from "../lib/dom.js";
import { storedKey } from "../lib/key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The command that sends the same request as `send` does. It never holds the key itself. */
function command({ method = "GET", path, json, file, saveAs }) {
  const url = quoted(new URL(path, document.baseURI).href);
  const lines = [
    method === "GET" ? `curl ${url}` : `curl -X ${method} ${url}`,
    storedKey() && '-H "Authorization: Bearer $MAXMARGIN_KEY"',
    json && `-d ${quoted(JSON.stringify(json))}`,
    file && `--data-binary ${quoted(`@${file.name}`)}`,
    saveAs && `-o ${quoted(saveAs)}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

/** A fold that shows the command for `request()`. Call its `refresh` when that changes. */
export function curlFold(request) {
  const code = h("pre", { tabIndex: 0 });
  const refresh = () => {
    if (element.open) code.textContent = command(request());
  };
  const copy = async () => {
    getSelection().selectAllChildren(code); // all that a page on plain HTTP may do
    const isCopied = await navigator.clipboard?.writeText(code.textContent).then(
      () => true,
      () => false,
    );
    announce(isCopied ? "Copied" : "Selected, ready to copy");
  };
  const element = h(
    "details",
    { ontoggle: refresh },
    h("summary", "Show the curl command"),
    h("div.command", code, h("button", { type: "button", onclick: copy }, "Copy")),
  );
  return { element, refresh };
}

// A plain textarea, with its undo and its screen reader support, laid over a coloured copy.

import { h } from "./dom.js";

const MARKER = /^(?:Q|A|Question|Thought|Action|Observation)(?: \d+)?:|^Ask (?:Func|Agent)\[.*?\]:?|^(?:Func|Agent)\[.*?\] says:/;
const PYTHON = /(#.*)|("""?.*?"""|".*?"|'.*?')|\b(def|return|import|from|if|elif|else|for|in|while|with|async|await|raise|try|except|and|or|not|None|True|False)\b/g;

export class Editor {
  #lines = [];

  constructor(oninput) {
    this.copy = h(".copy", { ariaHidden: "true" });
    this.area = h("textarea", {
      ariaLabel: "The agent, as Markdown", spellcheck: false, autocapitalize: "off", autofocus: true,
      oninput: () => (this.#paint(), oninput()),
      onkeydown: (event) => event.key === "Enter" && !event.isComposing && this.#keepIndent(event),
    });
    this.node = h(".editor", h(".sheet", this.copy, this.area));
  }

  get value() {
    return this.area.value;
  }

  set value(text) {
    this.area.value = text;
    this.area.setSelectionRange(0, 0);
    this.#paint();
  }

  mark(problems) {
    for (const line of this.copy.querySelectorAll(".error, .warning")) line.className = "";
    for (const { line, warning } of problems) this.copy.children[line - 1]?.classList.add(warning ? "warning" : "error");
  }

  goTo(line) {
    const at = this.value.split("\n", Math.max(line - 1, 0)).reduce((sum, text) => sum + text.length + 1, 0);
    this.area.setSelectionRange(at, at);
    this.area.focus({ preventScroll: true });
    this.copy.children[line - 1]?.scrollIntoView({ block: "center" });
  }

  #keepIndent(event) {
    const line = this.value.slice(0, this.area.selectionStart).split("\n").at(-1);
    const indent = line.match(/^ */)[0] + (/^\s*(def|if|elif|else|for|while|with|try|except)\b.*:$/.test(line) ? "    " : "");
    // The only way to insert text that undo knows of.
    if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  }

  /** Redraws only the lines between the unchanged start and the unchanged end. */
  #paint() {
    const old = this.#lines, lines = (this.#lines = [...classified(this.value)]);
    const same = (a, b) => a && b && a[0] === b[0] && a[1] === b[1];
    let start = 0, end = 0;
    while (same(old[start], lines[start])) start++;
    while (start + end < Math.min(old.length, lines.length) && same(old.at(-1 - end), lines.at(-1 - end))) end++;
    const nodes = [...this.copy.children], next = nodes[old.length - end] ?? null;
    for (const node of nodes.slice(start, old.length - end)) node.remove();
    for (const line of lines.slice(start, lines.length - end)) this.copy.insertBefore(h("div", coloured(...line)), next);
  }
}

function* classified(text) {
  let within = "";
  for (const [number, line] of text.split("\n").entries()) {
    const edge = line.startsWith("```") || (line === "---" && (number === 0 || within === "settings"));
    yield [edge ? "edge" : within, line];
    if (edge) within = within ? "" : number === 0 ? "settings" : /^```py/i.test(line) ? "python" : "";
  }
}

function coloured(kind, line) {
  const lead = (pattern, style) => {
    const [start = ""] = line.match(pattern) ?? [];
    return [h(`span.${style}`, start), line.slice(start.length)];
  };
  if (kind === "edge") return h("span.quiet", line);
  if (kind === "settings") return lead(/^[\w-]+:/, "key");
  if (kind !== "python") return /^#+ /.test(line) ? h("span.heading", line) : lead(MARKER, /^(Ask|Func|Agent|Act|Obs)/.test(line) ? "call" : "key");
  return line.split(PYTHON).map((part, index) => part && h(`span.${["", "quiet", "string", "call"][index % 4]}`, part));
}

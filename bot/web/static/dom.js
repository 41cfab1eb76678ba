// Building the page. A string always becomes a text node.

/** h("p.note", {onclick}, "text", node, [more]) */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  const props = children[0]?.constructor === Object ? children.shift() : {};
  fill(node, children);
  for (const [name, value] of Object.entries(props)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** Like `fill`, from [data, draw] pairs. What has not changed keeps its node, folds and focus. */
export function patch(node, parts) {
  parts.forEach(([data, draw], index) => {
    const key = JSON.stringify(data), old = node.children[index];
    if (old?.key === key) return;
    const drawn = Object.assign(draw(data), { key });
    if (old?.open) drawn.open = true;
    old ? old.replaceWith(drawn) : node.append(drawn);
  });
  while (node.children.length > parts.length) node.lastChild.remove();
}

/** The one place where markup is parsed. The server made it from Markdown, with HTML off. */
export function prose(html) {
  const node = h(".prose", { innerHTML: html });
  for (const code of node.querySelectorAll(".language-diff")) {
    const kind = (line) => ({ "+": "good", "-": "bad", "@": "quiet" })[line[0]] ?? "";
    fill(code, code.textContent.split(/(?<=\n)/).map((line) => h(`span.${kind(line)}`, line)));
  }
  return node;
}

/** Plain text, with `this` as code. */
export const ticks = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
export const pre = (text) => h("pre", text);
export const field = (label, input, hint) =>
  h("label.field", h("span", label), input, hint && h("small", hint));
export const select = (options, props = {}) =>
  h("select", props, options.map(([value, label]) => h("option", { value }, label)));
export const empty = (title, ...rest) => h(".empty", h("h2", title), rest);
export const bar = (share) => h("span.track", h("span", { style: { width: `${100 * share}%` } }));
export const table = (head, rows) =>
  h("table",
    h("thead", h("tr", head.map((name) => h("th", name)))),
    h("tbody", rows.map((row) => h("tr", row.map((cell) => h("td", cell))))));

/** A fold whose content is made when it first opens. */
export function fold(summary, content) {
  const node = h("details", h("summary", summary));
  node.addEventListener("toggle", async () => node.append(h(".folded", await content())), { once: true });
  return node;
}

/** A button that shows that it is working, and ignores clicks meanwhile. */
export function button(label, work, style = "") {
  const node = h(`button.${style}`, { type: "button" }, label);
  node.onclick = async () => {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    try {
      await work();
    } finally {
      node.ariaBusy = null;
    }
  };
  return node;
}

export function dialog(title, style, ...content) {
  const node = h(`dialog.${style}`, { ariaLabel: title, onclose: () => node.remove() },
    h(".bar", h("h2", title), button("Close", () => node.close(), "ghost")), content);
  document.body.append(node);
  node.showModal();
  return node;
}

export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
export const duration = (s) => (s < 1 ? `${Math.max(1, Math.round(s * 1000))} ms` : `${s.toFixed(1)} s`);

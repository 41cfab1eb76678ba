// The buttons, menus and forms that commands define. Each only runs a line.

import { button, dialog, field, h, select } from "./dom.js";
import { download, upload } from "./http.js";

const choices = (options) =>
  options.map((each) => [each.value, [each.label, each.description].filter(Boolean).join(": ")]);

export function controls({ controls, files }, run) {
  const draw = ({ label, command, style, options }) => {
    if (!options) return button(label, () => run(command), style);
    const onchange = ({ target }) => target.value && run(`${command} ${target.value}`);
    return select([["", label], ...choices(options)], { ariaLabel: label, onchange });
  };
  return [controls.map(draw), files.map((file) => button(`↓ ${file.name}`, () => download(file)))];
}

export function openForm(form, run) {
  const inputs = form.fields.map((each) => [each, input(each)]);
  async function onsubmit(event) {
    event.preventDefault();
    const typed = inputs.filter(([each]) => each.kind !== "file");
    const values = Object.fromEntries(typed.map(([each, node]) => [each.name, node.value]));
    const files = await Promise.all(inputs.flatMap(([, node]) => [...(node.files ?? [])]).map(upload));
    shown.close();
    // What was typed comes back if the server never got it.
    await run(form.command, { values, files }).catch((error) => {
      document.body.append(shown);
      shown.showModal();
      throw error;
    });
  }
  const shown = dialog(form.title, "", h("form.stack", { onsubmit },
    inputs.map(([each, node]) => [field(each.label, node, hint(each)), each.error && h("p.bad", each.error)]),
    h(".row", h("button.primary", form.submit))));
  (inputs.find(([each]) => each.error) ?? inputs[0])?.[1].focus();
}

function input({ kind, value, required, options }) {
  if (kind === "file") return h("input", { type: "file", required });
  if (kind === "choice") return select([...(required ? [] : [["", ""]]), ...choices(options)], { value, required });
  return h(kind === "text" ? "textarea.mono" : "input", { value, required, rows: 7 });
}

const hint = ({ kind, hint }) =>
  ["people", "groups", "channels"].includes(kind) ? `${hint} Ids, with commas between them.` : hint;

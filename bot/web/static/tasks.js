// Tasks: two prompts and a pattern in, and a typed value, or a vote on one, out.

import { bar, button, empty, field, fill, fold, h, pre, select, table, ticks } from "./dom.js";
import { api } from "./http.js";

const TYPES = [["str", "Text"], ["int", "Whole number"], ["float", "Number"], ["bool", "Yes or no"], ["list", "List of lines"]];
const STARTER = {
  system_prompt: "You read ferry bookings.",
  user_prompt: "Find the port and the number of passengers in this message:\n{message}",
  pattern: "Port: (?P<port>\\w+)\\s+Passengers: (?P<passengers>\\d+)",
  types: { passengers: "int" },
  values: { message: "Me, my wife and our two boys would like to get to Bute on Friday." },
  samples: 5,
};

export async function tasks() {
  const task = JSON.parse(sessionStorage.getItem("task")) ?? structuredClone(STARTER);
  const placeholders = h(".stack"), groups = h(".row");
  const results = h("section.stack", { ariaLive: "polite" },
    empty("Try a typed task", h("p", "Run it to see what each reply matched, the value that it gave, and how the vote went.")));

  /** Ties an input to `object[key]`. */
  const tied = (node, object, key, then = () => {}) => Object.assign(node, {
    value: object[key] ?? node.value,
    oninput() {
      object[key] = node.value;
      sessionStorage.setItem("task", JSON.stringify(task));
      then();
    },
  });
  const text = (object, key, then) => tied(h("textarea.mono", { rows: 2, spellcheck: false }), object, key, then);
  const names = (source, pattern) => [...new Set([...source.matchAll(pattern)].map((match) => match[1]))];

  function follow() {
    fill(placeholders, names(`${task.system_prompt}\n${task.user_prompt}`, /(?<!\{)\{([\p{L}_][\p{L}\d_]*)\}/gu)
      .map((name) => field(`{${name}}`, text(task.values, name))));
    fill(groups, names(task.pattern, /\(\?P<([^>]+)>/g).map((name) => field(name, tied(select(TYPES), task.types, name))));
  }

  const run = button("Run", async () => {
    fill(results, await api("/playground/tasks", task).then(outcome, (error) => h("p.card.bad", ticks(error.message))));
  }, "primary");
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run.click();
  follow();
  return h(".page", h(".halves",
    h("section.stack", { onkeydown },
      field("System prompt", text(task, "system_prompt", follow)),
      field("User prompt", text(task, "user_prompt", follow), "Each {name} is a placeholder."),
      placeholders,
      field("Pattern", text(task, "pattern", follow), "A Python regular expression. Each (?P<name>…) is a field."),
      groups,
      h(".row.end", field("Samples, at most", tied(h("input", { type: "number", min: 1, max: 24 }), task, "samples")), run)),
    results));
}

function outcome({ samples, choices, verdict, decided }) {
  const json = (value, indent) => JSON.stringify(value, null, indent);
  return [
    h("h2", decided ? "Value" : "No value"),
    decided && pre(json(choices[0].value, 2)),
    h(decided ? "p.quiet" : "p.bad", verdict),
    choices.length && table(["Votes", "For"], choices.map(({ value, votes }) =>
      [h(".row", bar(votes / samples.length), `${votes}`), h("span.mono", json(value))])),
    h("h3", "Replies"),
    h(".rows", samples.map(({ reply, groups, value, error }, index) => Object.assign(fold(
      [h(`b.${error ? "bad" : "good"}`, error ? "Invalid" : "Valid"), h("span.grow.mono", reply)],
      () => [pre(reply), error && h("p.bad.typed", error), Object.keys(groups).length &&
        table(["Group", "Matched", "Value"], Object.entries(groups).map(([name, text]) => [name, text, json(value?.[name])]))],
    ), { open: index === 0 }))),
  ];
}

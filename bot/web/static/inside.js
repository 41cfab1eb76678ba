// Inside one turn: its timeline, examples and routing, and running it again another way.

import { bar, button, count, dialog, duration, field, fold, h, pre, select, table } from "./dom.js";
import { api } from "./http.js";

export async function seeInside(session, id) {
  const path = `/playground/sessions/${session}/turns/${id}`;
  const inside = await api(path), { turn, examples, routing } = inside;
  const who = turn.version ? `${turn.agent}, version ${turn.version}` : turn.agent;
  dialog("Inside this turn", "wide", h(".stack",
    h("p.asked", turn.question),
    h("p.quiet", [who, turn.outcome, ...cost({ ...turn, seconds: inside.seconds })].filter(Boolean).join(" · ")),
    h("h3", "Timeline"),
    timeline(inside, path),
    h("h3", "Examples"),
    examples.length
      ? [h("p.quiet", `${examples.length} of ${inside.all_examples} were chosen for this question.`),
         h(".rows", examples.map((text) => fold(text.split("\n")[0], () => pre(text))))]
      : h("p.quiet", "This agent has none."),
    h("h3", "Router"),
    routing.length
      ? table(["Agent", "Score", "Its nearest sample"], routing.map(({ name, score, sample, fits }) => [
          h(name === turn.agent ? "b" : "span", name),
          h(".row", bar(score), score.toFixed(2), !fits && h("small", "too low")),
          sample]))
      : h("p.quiet", "The router had no part in this."),
    turn.agent && [h("h3", "Run it again"), again(inside, path)]));
}

const cost = ({ seconds, usage }) =>
  [duration(seconds), `${usage.input_tokens.toLocaleString()} tokens in, ${usage.output_tokens.toLocaleString()} out`];
const call = ({ func, args }) =>
  `${func}(${Object.entries(args).map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", ")})`;
const labelled = (parts) => Object.entries(parts).map(([label, text]) => text && [h("b", label), pre(text)]);

function timeline({ turn, requests }, path) {
  const events = [
    ...requests.map((each) => ({
      at: each.after_steps, kind: "Model", title: each.model, seconds: each.seconds,
      note: each.failed ? "failed" : `${each.input_tokens.toLocaleString()} in, ${each.output_tokens.toLocaleString()} out`,
      content: async () => exchange(await api(`${path}/requests/${each.id}`)),
    })),
    ...turn.steps.map((step, index) => ({
      at: index + 0.5, kind: "Func", title: "↳ ".repeat(step.depth) + call(step), seconds: step.seconds,
      note: step.status === "done" ? "" : step.status,
      content: () => labelled({ Thought: step.thought, Arguments: JSON.stringify(step.args, null, 2), Result: step.result }),
    })),
  ].sort((a, b) => a.at - b.at);
  const longest = Math.max(...events.map((each) => each.seconds), 0.001);
  return [
    !requests.length && h("p.quiet", "No model request of this turn is kept."),
    h(".rows.timeline", events.map(({ kind, title, note, seconds, content }) => fold(
      [h(`span.tag.${kind}`, kind), h("span.grow.mono", title), h("small", note), bar(seconds / longest), h("small.time", duration(seconds))],
      content))),
  ];
}

/** The messages as the model read them, and then every byte. */
function exchange({ request, reply }) {
  const said = (text, calls) => [typeof text === "string" ? text : text && JSON.stringify(text),
    ...(calls ?? []).map((each) => each.function ?? each).map((each) => `${each.name}(${each.arguments})`)].filter(Boolean).join("\n");
  let rounds = [];
  try {
    const { text, calls, error } = JSON.parse(reply);
    rounds = JSON.parse(request).messages.map((each) => [each.role, said(each.content, each.tool_calls)]);
    rounds.push([h("b", "reply"), said(text ?? error, calls)]);
  } catch {} // One that was cut to size is only shown as text.
  return [
    h(".rounds", rounds.map(([role, text]) => [h("small", role), pre(text)])),
    h(".rows", fold("The exact request", () => pre(request)), fold("The exact reply", () => pre(reply))),
  ];
}

function again(inside, path) {
  const models = Object.entries(inside.models).map(([key, name]) => [JSON.stringify(key), key ? `${key} (${name})` : name]);
  const model = select([["null", "The agent's own"], ...models]);
  const dialect = select(["auto", "tools", "codeshot", "react"].map((name) => [name, name]));
  const version = select([[0, "The same"], ...inside.versions.map((number) => [number, `Version ${number}`])]);
  const runs = h(".runs", card("As it ran", { ...inside.turn, seconds: inside.seconds }));
  async function run() {
    const changed = [model, dialect, version].filter((each) => each.selectedIndex);
    const title = changed.map((each) => each.selectedOptions[0].text).join(" · ") || "Again";
    const variation = { model: JSON.parse(model.value), dialect: dialect.value, version: +version.value };
    runs.append(card(title, await api(`${path}/again`, variation)));
    runs.lastChild.scrollIntoView({ block: "nearest" });
  }
  return [
    h("p.quiet", "The recorded results stand in for the Funcs, so nothing is acted on."),
    h(".row.end", field("Model", model), field("Dialect", dialect), field("Version", version), button("Run again", run, "primary")),
    runs,
  ];
}

const card = (title, run) => h(".card.stack",
  h("b", title),
  run.steps.length && pre(run.steps.map((step) => `${call(step)} → ${step.result?.slice(0, 200)}`).join("\n")),
  h("p.typed", run.answer),
  run.note && h("p.bad", run.note),
  h("small", cost(run).join(" · ")));

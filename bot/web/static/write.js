// Write: an agent's Markdown beside a chat with its draft.

import { Chat } from "./chat.js";
import { button, count, empty, fill, h, select, ticks } from "./dom.js";
import { Editor } from "./editor.js";
import { api, upload } from "./http.js";

const CHECK_MS = 350;
const STARTER = `---
name: my-agent
description: What it is for. Questions are routed by this.
---
Say who the agent is, and how it should answer.

## Examples

Q: A question that people will ask
A: The answer that they should get
`;

export async function write(name, signal) {
  const editor = new Editor(edited), status = h("span.quiet.grow", { role: "status" });
  const problems = h(".problems", { role: "status" }), picker = h("select", { ariaLabel: "Agent to edit" });
  const chat = new Chat({ prepare, intercept, changed: load }, signal);
  /** The version that the text started from. For a new agent or a copy, there is none. */
  let base = { version: 0, source: STARTER };
  let agent = {}, timer, saving = Promise.resolve();
  const kept = () => `unsaved ${name}`, dirty = () => editor.value !== base.source;
  const own = () => (agent.editable ? agent.name : "");

  /** Take up the stored agent, unless that would lose what has been typed. */
  async function load() {
    const [all, stored] = await Promise.all([api("/playground/agents"), name && api(`/playground/agents/${name}`)]);
    const label = (each) => (each.editable ? each.name : `${each.name} (the operator's)`);
    fill(picker, [...select([["", "New agent"], ...all.map((each) => [each.name, label(each)])]).children]).value = name;
    agent = stored || {};
    if (stored && !dirty()) {
      base = { version: stored.draft || stored.live, source: stored.source.replace(/\r\n?/g, "\n") };
      if (dirty()) {
        editor.value = base.source;
        check();
      }
    }
    describe();
  }

  function describe() {
    const facts = [agent.live && `version ${agent.live} is live`, agent.draft && `draft ${agent.draft}`, dirty() && "unsaved"];
    const copy = name && !agent.editable && "Give it another name to save a copy";
    status.textContent = copy || facts.filter(Boolean).join(" · ");
    discard.hidden = !dirty();
    if (dirty()) sessionStorage.setItem(kept(), JSON.stringify({ base, text: editor.value }));
    else sessionStorage.removeItem(kept());
  }

  function edited() {
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_MS);
    describe();
  }

  async function check() {
    const source = editor.value, found = await api("/playground/check", { source, name: own() });
    if (source !== editor.value) return found;
    editor.mark(found.problems);
    fill(problems, found.problems.slice(0, 20).map(({ line, message, warning }) =>
      button([h(`b.${warning ? "warn" : "bad"}`, line ? `Line ${line}` : warning ? "Warning" : "Error"), " ", ticks(message)],
        () => editor.goTo(line), "ghost")));
    if (!found.problems.length) fill(problems, h("span.quiet", "No problems"));
    return found;
  }

  /** Store the text as a draft if it is not stored. False if it cannot be. */
  const save = () => (saving = saving.catch(() => {}).then(async () => {
    if (own() && !dirty()) return true;
    const source = editor.value, [checked] = await Promise.all([check(), load()]);
    const latest = agent.draft || agent.live;
    if (own() && latest !== base.version) {
      if (!confirm(`Version ${latest} was saved while you were editing. Save your text over it?`)) return false;
      base.version = latest;
    }
    const file = await upload(new File([source], `${own() || checked.name || "agent"}.md`));
    const reply = await chat.command(`agent-admin save draft ${own() && `${name} ${base.version}`}`, { files: [file] });
    if (!reply.controls.some(({ command }) => command.startsWith("agent-admin publish"))) {
      chat.show(chat.drawReply(h(".reply"), reply));
      return false;
    }
    sessionStorage.removeItem(kept());
    name = own() || checked.name;
    if (!signal.aborted) history.replaceState(null, "", `#write/${name}`);
    const stored = await api(`/playground/agents/${name}`);
    base = { version: stored.draft, source };
    await load();
    return true;
  }));

  /** A message runs the text as it stands, and so does a command that reads the draft. */
  async function prepare(line) {
    if (line && !/^agent-admin (learn|diff|publish|try)\b/.test(line)) return true;
    if (!(await save())) return false;
    if (!line) await chat.command(`agent-admin try ${name}`);
    return true;
  }

  function intercept(line) {
    if (line !== `agent-admin edit ${name}`) return false;
    editor.area.focus();
    return true;
  }

  async function test() {
    const verdicts = await api("/playground/tests", { source: editor.value, name: own() });
    const passed = verdicts.filter((each) => each.passed).length;
    chat.show(h(".reply", verdicts.length
      ? [h("b", `${passed} of ${count(verdicts.length, "test")} passed`), h("ul.verdicts", verdicts.map(verdict))]
      : "There are no tests yet. Press Teach under an answer, and save it as a test."));
  }

  const ran = (command) => async () => (await save()) && chat.run(`agent-admin ${command} ${name}`);
  const discard = button("Discard", async () => {
    if (!confirm("Discard what is not saved?")) return;
    editor.value = base.source;
    await Promise.all([load(), check()]);
  }, "ghost");
  picker.onchange = () => (location.hash = `write/${picker.value}`);
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  }, { signal });
  addEventListener("beforeunload", (event) => dirty() && event.preventDefault(), { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));

  const unsaved = JSON.parse(sessionStorage.getItem(kept()));
  base = unsaved?.base ?? base;
  editor.value = unsaved?.text ?? base.source;
  await load();
  check();
  fill(chat.welcome, empty("Run the draft", h("p", "Each message saves the draft and asks it. Nobody else gets it until you publish.")));
  return h(".write",
    h(".bar", picker, status, h(".row", discard, button("Save", save), button("Run tests", test),
      button("Diff", ran("diff")), button("Publish", ran("publish"), "primary"))),
    h("section.pane", editor.node, problems),
    h("section.pane", h(".bar.slim", h("h2.grow", "Draft"), button("New session", () => chat.clear(), "ghost")), chat.node));
}

const verdict = ({ question, passed, inconclusive, expected, actual }) => h("li",
  h(`b.${passed ? "good" : inconclusive ? "warn" : "bad"}`, passed ? "Passed" : inconclusive ? "Not run" : "Failed"),
  " ", question, !passed && h("small", `Expected ${expected}. Got: ${actual}`));

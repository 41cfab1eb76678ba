// Try: the list of sessions beside a chat.

import { Chat } from "./chat.js";
import { button, empty, fill, h, select } from "./dom.js";
import { api } from "./http.js";

const PAGE = 50;

export async function tryOut(name, signal) {
  const title = h("h2.grow", "New session"), list = h("ul");
  const chat = new Chat({ agent: () => picker.value, changed }, signal);
  chat.box.autofocus = true;
  const [agents] = await Promise.all([api("/api/agents"), listSessions()]);
  const picker = select(
    [["", "Default agent"], ["auto", "Let the router choose"], ...agents.map(({ name }) => [name, name])],
    { ariaLabel: "Agent", onchange: () => (chat.name ? chat.run(`agent use ${picker.value}`) : welcome()) },
  );
  const erase = button("Erase", () => chat.run("agent forget"), "ghost");
  erase.hidden = true;

  function welcome() {
    const agent = agents.find(({ name }) => name === picker.value);
    const samples = agent ? agent.questions.map((question) => [agent.name, question])
      : agents.filter((each) => each.questions.length).slice(0, 4).map((each) => [each.name, each.questions[0]]);
    const ask = (name, question) => {
      picker.value ||= name;
      return chat.say(question);
    };
    fill(chat.welcome, empty(agent?.name ?? "Try an agent",
      h("p", agent?.description || "Ask a question, and see every call that goes into the answer."),
      h(".samples", samples.map(([name, question]) => button([h("small", name), question], () => ask(name, question))))));
  }

  async function changed(session) {
    history.replaceState(null, "", `#try/${session.name}`);
    title.textContent = session.draft ? `${session.name} · draft` : session.name;
    picker.value = session.agent;
    if (picker.selectedIndex < 0) picker.add(new Option(session.agent, session.agent, false, true));
    picker.options[0].disabled = true;
    erase.hidden = false;
    await listSessions();
  }

  async function listSessions(before) {
    const found = await api(`/api/sessions${before ? `?before=${before}` : ""}`);
    const items = found.filter((each) => each.title).map((each) => h("li",
      h("a", { href: `#try/${each.name}`, ariaCurrent: each.name === chat.name ? "page" : null },
        h("span", each.title), h("small", each.name))));
    const more = found.length === PAGE && h("li", button("Older", async () => {
      await listSessions(found.at(-1).last_message_at);
      more.remove();
    }, "ghost"));
    fill(list, before ? [...list.children] : [], items, more);
  }

  const fresh = () => (location.hash === "#try" ? chat.box.focus() : (location.hash = "try"));
  const side = h("nav.side", { ariaLabel: "Sessions" }, button("New session", fresh), list);
  const toggle = button("Sessions", () => (toggle.ariaExpanded = side.classList.toggle("open")), "narrow");
  toggle.ariaExpanded = false;
  welcome();
  chat.name = name;
  await chat.refresh();
  return h(".try", side, h("section.pane", h(".bar", toggle, title, picker, erase), chat.node));
}

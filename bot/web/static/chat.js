// One session: its turns, the replies to commands, and the box to type in.

import { controls, openForm } from "./controls.js";
import { button, fill, h, patch, pre, prose } from "./dom.js";
import { api, stream, upload } from "./http.js";
import { seeInside } from "./inside.js";

const PAGE = 50;
const busy = (turn) => turn.state === "queued" || turn.state === "running";

export class Chat {
  name = "";
  #turns = new Map();
  #files = [];
  /** Hangs up on the turn that is being followed, if one is. */
  #following = null;

  /** `view` may have `agent()` for a new session, `prepare(line)`, which can call a message or a
   * command off, `intercept(line)` and `changed(session)`. */
  constructor(view, signal) {
    this.view = view;
    this.signal = signal;
    this.log = h(".log", { role: "log", ariaLabel: "Conversation" });
    this.welcome = h(".welcome");
    this.scroller = h(".scroller", { tabIndex: 0, role: "region", ariaLabel: "Chat" }, h(".column", this.welcome, this.log));
    this.node = h(".chat", this.scroller, this.#composer());
    addEventListener("focus", () => this.refresh(), { signal });
  }

  get path() {
    return `/api/sessions/${this.name}`;
  }

  /** Start afresh. The session is made when it is first needed. */
  clear() {
    this.name = "";
    this.opening = null;
    this.#following?.abort();
    this.#following = null;
    this.#turns.clear();
    fill(this.log);
    this.stop.hidden = true;
  }

  async open() {
    if (this.name) return;
    this.opening ??= api("/api/sessions", { agent: this.view.agent?.() ?? "" });
    this.name = (await this.opening.finally(() => (this.opening = null))).name;
  }

  async refresh() {
    const { name } = this, known = [...this.#turns];
    if (!name) return;
    const session = await api(this.path);
    if (name !== this.name || this.signal.aborted) return;
    const { turns } = session, oldest = turns.length < PAGE ? 0 : turns[0].sent_at;
    for (const [id, node] of known) {
      if (node.turn.sent_at < oldest || turns.some((turn) => turn.id === id)) continue;
      node.remove(); // It was erased.
      this.#turns.delete(id);
    }
    if (!this.#turns.size) this.#offerEarlier(turns);
    for (const turn of turns) this.#draw(turn);
    this.stop.hidden = !turns.some(busy);
    await this.view.changed?.(session);
    const running = turns.find(busy);
    if (running) this.#follow(running);
  }

  async say(text, files = []) {
    if (await this.view.prepare?.("") === false) return false;
    await this.open();
    // The first event says that it is stored. From then on it is followed like any other.
    const hangUp = new AbortController();
    for await (const turn of stream(`${this.path}/messages`, { text, files }, hangUp.signal)) {
      this.#draw(turn);
      break;
    }
    hangUp.abort();
    this.#toEnd();
    this.refresh();
  }

  run = async (line, form = {}) => {
    if (this.view.intercept?.(line) || await this.view.prepare?.(line) === false) return false;
    const node = h(".reply"), turn = this.#turns.get(line.split(" ")[2]), before = turn?.turn;
    const reply = await this.command(line, form, (each) => each.form || this.show(this.drawReply(node, each)));
    if (reply.form) openForm(reply.form, this.run);
    if (reply.form) node.remove();
    await this.refresh();
    // A click that moved its turn on needs no reply besides.
    if (before && before.state !== turn.turn.state) node.remove();
  };

  /** Run a line and return its last reply, showing nothing. */
  async command(line, form = {}, heard = () => {}) {
    await this.open();
    let last;
    for await (last of stream(`${this.path}/commands`, { line, ...form })) heard(last);
    return last;
  }

  drawReply(node, reply) {
    return fill(node, prose(reply.html), h(".row", controls(reply, this.run)));
  }

  show(node) {
    if (!node.isConnected) this.log.append(node);
    this.#toEnd();
  }

  async #follow(running) {
    if (this.#following) return;
    const following = (this.#following = new AbortController());
    const signal = AbortSignal.any([following.signal, this.signal]);
    try {
      for await (const turn of stream(`${this.path}/turns/${running.id}`, null, signal)) this.#draw(turn);
    } catch {
      if (signal.aborted) return;
      await new Promise((resume) => setTimeout(resume, 2000)); // The connection broke.
    }
    if (this.#following === following) this.#following = null;
    await this.refresh();
  }

  #draw(turn, place = (node) => this.log.append(node)) {
    if (!this.#turns.has(turn.id)) {
      this.#turns.set(turn.id, h("article.turn"));
      place(this.#turns.get(turn.id));
    }
    const node = Object.assign(this.#turns.get(turn.id), { turn, ariaBusy: busy(turn) });
    const inside = turn.question && !busy(turn);
    patch(node, [
      [turn.question, (text) => h("p.question", text)],
      ...turn.posts.flatMap((post, index) => [
        [post.steps, (steps) => (steps ? this.#steps(steps) : h("span"))],
        [post.html, prose],
        [[post.footer, post.controls, post.files, inside], () => h(".row.foot",
          h("span.quiet", post.footer),
          !busy(turn) && controls(post, this.run),
          inside && index === turn.posts.length - 1 &&
            button("See inside", () => seeInside(this.name, turn.id), "plain"))],
      ]),
    ]);
  }

  #steps({ summary, details, command, abridged }) {
    return h("details.steps", h("summary", summary), h(".folded",
      details.map(({ title, body }) => [details.length > 1 && h("b", title), pre(body)]),
      abridged && h(".row", button("All details", () => this.run(command)))));
  }

  #offerEarlier(turns) {
    if (turns.length < PAGE) return;
    const more = h(".row", button("Earlier messages", async () => {
      const earlier = (await api(`${this.path}?before=${turns[0].sent_at}`)).turns;
      for (const turn of earlier) this.#draw(turn, (node) => more.before(node));
      more.remove();
      this.#offerEarlier(earlier);
    }));
    this.log.prepend(more);
  }

  // The scroller's direction is reversed, so it rests at its end, and stays there as text arrives.
  #toEnd() {
    this.scroller.scrollTop = 0;
  }

  #composer() {
    const chips = h(".row");
    const attach = (files) => {
      this.#files = files;
      fill(chips, files.map((file) => Object.assign(
        button(`${file.name} ✕`, () => attach(this.#files.filter((other) => other !== file))),
        { ariaLabel: `Remove ${file.name}` })));
    };
    const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => {
      attach([...this.#files, ...picker.files]);
      picker.value = "";
    } });
    const box = (this.box = h("textarea", {
      ariaLabel: "Message", placeholder: "Ask something, or type /help", rows: 1,
      onpaste: ({ clipboardData }) => attach([...this.#files, ...clipboardData.files]),
      onkeydown: (event) => {
        if (event.key === "Escape" && !this.stop.hidden) this.stop.click();
        if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
        event.preventDefault();
        box.form.requestSubmit();
      },
    }));
    this.stop = button("Stop", () => this.command("agent stop").then(() => box.focus()));
    this.stop.hidden = true;

    const onsubmit = async (event) => {
      event.preventDefault();
      const text = box.value.trim(), chosen = this.#files;
      if (!text && !chosen.length) return;
      box.value = "";
      attach([]);
      let sent = false;
      try {
        const files = await Promise.all(chosen.map(upload));
        const line = /^\/[a-z-]+(\s|$)/.test(text) && text.slice(1).replace(/^(?!agent\b)/, "agent ");
        sent = await (line ? this.run(line, { files }) : this.say(text, files)) !== false;
      } finally {
        if (!sent) {
          box.value = `${text}\n${box.value}`.trim();
          attach(chosen);
        }
      }
    };
    return h("form.composer", { onsubmit }, chips, box, picker,
      h(".row", button("Attach", () => picker.click(), "ghost"), h("span.grow"), this.stop, h("button.primary", "Send")));
  }
}

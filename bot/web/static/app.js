// Shows the view that the address names, as in #write/ferry.

import { empty, fill, h } from "./dom.js";
import { api, pinned } from "./http.js";
import { reference } from "./reference.js";
import { tasks } from "./tasks.js";
import { tryOut } from "./try.js";
import { usage } from "./usage.js";
import { write } from "./write.js";

const VIEWS = { try: tryOut, write, tasks, usage, api: reference };
const main = document.querySelector("main"), toast = document.getElementById("toast");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  let [view, name = ""] = location.hash.slice(1).split("/");
  if (!Object.hasOwn(VIEWS, view)) view = location.pathname === "/docs" ? "api" : "try";
  let title;
  for (const link of document.querySelectorAll(".top a")) {
    link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
    if (link.ariaCurrent) title = link.textContent;
  }
  document.title = `${title} · Threadshot`;
  const content = await VIEWS[view](name, signal).catch((error) => empty(error.message));
  if (signal.aborted) return;
  for (const open of document.querySelectorAll("dialog")) open.close();
  fill(main, h("h1.unseen", title), content);
  main.querySelector("[autofocus]")?.focus();
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError") return event.preventDefault();
  toast.textContent = event.reason.message;
  toast.showPopover();
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => toast.hidePopover(), 8000);
});
addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  main.querySelector(".composer textarea")?.focus();
});
document.getElementById("signout").onclick = async () => {
  await fetch("/signout", { method: "POST" });
  sessionStorage.clear();
  location.assign("/signin");
};

show();
const me = await api("/api/me");
pinned["Threadshot-Workspace"] = me.workspace;
document.getElementById("who").textContent = `${me.name} · ${me.workspace}`;

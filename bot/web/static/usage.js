// Usage: the workspace's figures, by day and by agent.

import { duration, empty, fill, h, select, table } from "./dom.js";
import { api } from "./http.js";

const DAY_MS = 86_400_000;
const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);
const short = (n) => n.toLocaleString(undefined, { notation: "compact", maximumFractionDigits: 1 });
const pace = (rows) => sum(rows, "seconds") / (sum(rows, "turns") || 1);
const dollars = (n) => `$${n.toFixed(2)}`;

export async function usage() {
  const body = h(".stack");
  const period = select([7, 30, 90].map((days) => [days, `Last ${days} days`]), { ariaLabel: "Period", value: 30, onchange: draw });

  async function draw() {
    const rows = await api(`/playground/usage?days=${period.value}`);
    if (!rows.length) return fill(body, empty("Nothing was asked in this time", h("p", "Questions from chat, the API and this page all count here.")));
    const byDay = Object.groupBy(rows, (row) => row.day);
    const days = Array.from({ length: period.value }, (_, index) =>
      new Date(Date.now() - (period.value - 1 - index) * DAY_MS).toISOString().slice(0, 10));
    const chart = (title, figure, format) => columns(title, format(figure(rows)), days.map((day) => [day, figure(byDay[day] ?? [])]), format);
    const total = (name) => (some) => sum(some, name);
    const priced = sum(rows, "dollars") > 0;
    const agents = Object.entries(Object.groupBy(rows, (row) => row.agent)).sort((a, b) => sum(b[1], "tokens") - sum(a[1], "tokens"));
    fill(body,
      h(".charts",
        chart("Turns", total("turns"), short),
        chart("Tokens", total("tokens"), short),
        chart("Time to answer", pace, duration),
        priced ? chart("Cost", total("dollars"), dollars) : chart("Failures", total("failures"), short)),
      h(".card.figures", { tabIndex: 0 }, table(["Agent", "Turns", "Failed", "Tokens", "Time", "👍", "👎", ...(priced ? ["Cost"] : [])],
        agents.map(([name, some]) => [
          name || "No agent",
          ...["turns", "failures", "tokens"].map((figure) => sum(some, figure).toLocaleString()),
          sum(some, "turns") && duration(pace(some)), `${sum(some, "thumbs_up")}`, `${sum(some, "thumbs_down")}`,
          ...(priced ? [dollars(sum(some, "dollars"))] : [])]))));
  }

  await draw();
  return h(".page", h(".stack", h(".row", h("h2.grow", "Usage"), period), body));
}

function columns(title, overall, points, format) {
  const [peakDay, peak] = points.reduce((best, point) => (point[1] > best[1] ? point : best));
  const highest = peak ? `Highest: ${format(peak)} on ${peakDay}` : "None";
  return h(".card.stack",
    h(".row", h("h3.grow", title), h("b.overall", overall)),
    h(".columns", { role: "img", ariaLabel: `${title} by day. ${highest}` }, points.map(([day, value]) =>
      h("span", { title: `${day}: ${value && format(value)}` }, h("span", { style: { height: `${(100 * value) / (peak || 1)}%` } })))),
    h(".row.spread", h("small", points[0][0]), h("small", highest), h("small", "Today")));
}

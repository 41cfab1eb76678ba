// Draws the screens that pictures.py recorded: node pictures.mjs SCREENS.json FOLDER BROWSER
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { Message } from "slack-blocks-to-jsx";

const [screens, folder, executablePath] = process.argv.slice(2);
const STYLE = `${readFileSync("node_modules/slack-blocks-to-jsx/dist/style.css")}
  body { margin: 0; font: 15px Lato, sans-serif; color: #1d1c1d; background: white }
  main { box-sizing: border-box; padding: 12px 16px; border: 1px solid #ddd }
  article { margin-bottom: 10px }
  small { display: block; color: #777; font-size: 11px }
  .private { background: #f8f8f8; margin: 0 -16px 10px; padding: 6px 16px }
  #slack_blocks_to_jsx :is(ul, ol, blockquote, .slack_blocks_to_jsx__markdown_block) { white-space: normal !important }
  #slack_blocks_to_jsx .slack_blocks_to_jsx__markdown_block p { white-space: pre-line; margin: 0 0 6px }
  #slack_blocks_to_jsx pre code { display: block; color: inherit !important; padding: 6px !important }
  .view h3 { margin: 4px 0 12px; font-size: 20px }
  .submit { float: right; padding: 6px 14px; border-radius: 4px; background: #007a5a; color: white }`;

const text = (tag, content, className) =>
  renderToStaticMarkup(createElement(tag, { className }, content));

function avatar(name) {
  const fill = name === "Threadshot" ? "#3b4a9e" : "#8a6d9e";
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 36">
    <rect width="36" height="36" fill="${fill}"/><text x="18" y="25" text-anchor="middle"
    font-family="Lato" font-size="20" fill="white">${name[0].toUpperCase()}</text></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

// The renderer ignores the markup of verbatim text, and shows a menu's first choice only in a browser.
function mended(key, value) {
  if (key === "verbatim") return false;
  return value?.initial_option ? { ...value, placeholder: value.initial_option.text } : value;
}

function draw({ name, blocks, type, title, submit, secret }) {
  const time = new Date(2027, 0, 4, 9, 30);
  const props = { name, blocks, time, logo: avatar(name), theme: "light", withoutWrapper: !!type };
  const body = renderToStaticMarkup(createElement(Message, props)).replaceAll(/<p>↵[^<]*<\/p>/g, "");
  if (type) {
    const head = (submit ? text("b", submit.text, "submit") : "") + text("h3", title?.text ?? "Home");
    const scope = 'id="slack_blocks_to_jsx" data-theme="light"';
    return `<article class="view">${head}<div ${scope}><section class="slack_blocks_to_jsx styles_enabled">${body}</section></div></article>`;
  }
  // The renderer takes every author for an app.
  const shown = name === "Threadshot" ? body : body.replace(/<div[^>]*>APP<\/div>/, "");
  const note = secret ? text("small", "Only visible to you") : "";
  return `<article class="${secret ? "private" : ""}">${note}${shown}</article>`;
}

const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ offline: true, deviceScaleFactor: 1.5 });
for (const [name, { width, parts }] of Object.entries(JSON.parse(readFileSync(screens), mended))) {
  const label = text("small", "Simulated, with a scripted model");
  const html = `<main style="width: ${width}px">${parts.map(draw).join("")}${label}</main>`;
  await page.setContent(`<!doctype html><style>${STYLE}</style>${html}`);
  await page.locator("main").screenshot({ path: `${folder}/${name}.png` });
}
await browser.close();

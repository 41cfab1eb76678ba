// API: the OpenAPI schema as a page, where each operation can be tried.

import { button, field, fill, fold, h, pre, table, ticks } from "./dom.js";
import { api, pinned } from "./http.js";

export async function reference() {
  const spec = await api("/openapi.json");
  const resolve = (schema) => spec.components.schemas[schema.$ref?.split("/").at(-1)] ?? schema;
  const given = (schema) => resolve(schema.anyOf?.[0] ?? schema);

  function type(schema) {
    if (schema.$ref) return resolve(schema).title;
    if (schema.anyOf) return schema.anyOf.map(type).join(" | ");
    if (schema.items) return `list of ${type(schema.items)}`;
    return schema.enum?.join(" | ") ?? schema.type ?? "any";
  }

  const fields = (schema) => schema.properties && table(["Field", "Type", "Notes"],
    Object.entries(schema.properties).map(([name, each]) => [
      h("code", name), type(each),
      ticks([schema.required?.includes(name) && "Required", each.description].filter(Boolean).join(". "))]));

  function operation({ method, path, description, parameters = [], requestBody, responses }) {
    const takes = requestBody && given(requestBody.content["application/json"].schema);
    const gives = Object.values(responses)[0].content?.["application/json"]?.schema ?? {};
    const inputs = parameters.map((each) => [each, h("input")]);
    const sample = Object.entries(takes?.properties ?? {})
      .filter(([name, each]) => each.examples || takes.required?.includes(name))
      .map(([name, each]) => [name, each.examples?.[0] ?? ""]);
    const body = takes && h("textarea.mono", { value: JSON.stringify(Object.fromEntries(sample), null, 2), rows: 4 });
    const answer = h(".stack", { role: "status" });

    async function send() {
      const values = (where) => Object.fromEntries(
        inputs.filter(([each, node]) => each.in === where && node.value).map(([each, node]) => [each.name, node.value]));
      const url = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values("path")[name] ?? "-"));
      const headers = { "Content-Type": "application/json", ...pinned, ...values("header") };
      const response = await fetch(`${url}?${new URLSearchParams(values("query"))}`, { method, headers, body: body?.value });
      const isJson = response.headers.get("Content-Type")?.includes("json");
      fill(answer, h(`b.${response.ok ? "good" : "bad"}`, `${response.status}`),
        pre(isJson ? JSON.stringify(await response.json(), null, 2) : await response.text()));
    }

    return [
      description && h("p", ticks(description)),
      takes && [h("b", `Takes ${takes.title}`), fields(takes)],
      h("b", `Gives ${type(gives)}`), fields({ ...resolve(gives.items ?? gives), required: [] }),
      inputs.length && h(".row", inputs.map(([each, node]) => field(`${each.name} (${each.in})`, node))),
      body && field("Body", body),
      h(".row", button("Send", send, "primary")), answer,
    ];
  }

  const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => ({ ...each, path, method: method.toUpperCase() })));
  return h(".page", h(".stack",
    h("h2", "HTTP API"),
    h("p.quiet", "Send ", h("code", "Authorization: Bearer TOKEN"), ", with a token from ", h("code", "threadshot token new"),
      ". Requests from this page are made as you. The schema is ", h("a", { href: "/openapi.json" }, "openapi.json"), "."),
    Object.entries(Object.groupBy(operations, (each) => each.tags[0])).map(([tag, some]) => [
      h("h3", tag),
      h(".rows", some.map((each) => fold(
        [h(`span.tag.${each.method}`, each.method), h("span.grow.mono", each.path), h("small", each.summary[0] + each.summary.slice(1).toLowerCase())],
        () => operation(each))))]),
    h("h3", "Types"),
    h(".rows", Object.values(spec.components.schemas).map((schema) =>
      fold(schema.title, () => [schema.description && h("p", ticks(schema.description)), fields(schema)])))));
}

// Talking to the server. A refusal is thrown, and shown by whoever catches it last.

/** Tabs share one cookie. Once this one knows its workspace, it says so with every request. */
export const pinned = {};

async function send(path, body, accept, signal) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", Accept: accept, ...pinned },
    body: body && JSON.stringify(body),
    signal,
  }).catch((error) => {
    throw signal?.aborted ? error : new TypeError("Threadshot does not answer. Is it still running?");
  });
  if (response.status === 401) location.assign("/signin");
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({}));
  const tooBig = response.status === 413 && "That is too large to send.";
  throw new Error(fault.error?.message || tooBig || `The server answered ${response.status}.`);
}

export const api = async (path, body) => (await send(path, body, "application/json")).json();

/** Each server-sent event. */
export async function* stream(path, body, signal) {
  const response = await send(path, body, "text/event-stream", signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const events = (rest + read.value).split("\n\n");
    rest = events.pop();
    for (const event of events) if (event.startsWith("data:")) yield JSON.parse(event.slice(5));
  }
}

export function upload(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ name: file.name, media_type: file.type, content: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function download({ name, content }) {
  const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

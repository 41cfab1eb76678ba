// Trades the secret after the link's # for a cookie that scripts cannot read.

async function signIn() {
  const link = location.hash.slice(1);
  if (!link.startsWith("tsk_")) return;
  history.replaceState(null, "", location.pathname);
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("/signin", { method: "POST", headers, body: JSON.stringify({ link }) });
  if (response.ok) location.replace("/");
  else document.getElementById("fault").textContent = (await response.json()).error.message;
}

addEventListener("hashchange", signIn);
signIn();

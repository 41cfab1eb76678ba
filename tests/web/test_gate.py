import asyncio
import json
import re
from types import SimpleNamespace

from tests.fakes.model import Line
from tests.fakes.ports import free_port
from tests.web.site import Client


async def signed_in(site, link):
    """The headers that a browser sends once it has followed a link."""
    response = await Client(site, "").send("/signin", {"link": re.search(r"tsk_[\w-]+", link)[0]})
    if response.status != 204:
        return None
    cookie, *flags = response.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=strict"} <= set(flags)
    return {"Cookie": cookie, "Origin": site.url}


async def test_every_request_needs_a_token_our_host_and_our_origin(site, api):
    schema = await api("/openapi.json")
    routes = [(method, path) for path in schema["paths"] for method in schema["paths"][path]]
    routes += [("get", path) for path in ("/", "/docs", "/openapi.json", "/static/app.js")]
    for token in "", "tsk_wrong", await site.token(kind="link"):
        for method, path in routes:
            assert (await Client(site, token).send(path, method=method)).status == 401, path
    assert (await api.send("/api/me", headers={"Host": "rebound.example"})).status == 400
    assert (await api.send("/api/me", headers={"Origin": "http://127.0.0.1:1"})).status == 403
    assert "default-src 'none'" in (await api.send("/docs")).headers["Content-Security-Policy"]
    assert (await api.send("/playground/check", {"source": "x" * 4_000_001})).status == 413
    as_a_form = await api.send("/api/sessions", method="POST", data={"agent": "dice"})
    assert "Content-Type: application/json" in as_a_form.body["error"]["message"]


async def test_a_body_of_very_many_values_is_refused_unparsed(api):
    async def check(body, encoding="utf-8"):
        data, kind = json.dumps(body, ensure_ascii=False), {"Content-Type": "application/json"}
        options = {"method": "POST", "data": data.encode(encoding), "headers": kind}
        return (await api.send("/playground/check", **options)).status

    assert await check({"source": '\\", [{' * 30_000}) == 200
    for many in [0] * 30_000, ["a"] * 60_000, dict.fromkeys(range(30_000)):
        assert await check({"name": "\\", "source": many}) == 413
    assert await check({"name": "Ģ", "source": [0] * 30_000}, "utf-16") == 413


async def test_behind_tls_only_the_secure_origin_is_ours(unstarted):
    listen = f"127.0.0.1:{free_port()}"
    unstarted.settings["web"] = {"listen": listen, "url": "https://Agents.example:443/"}
    await unstarted.start()
    api = Client(SimpleNamespace(url=f"http://{listen}"), await unstarted.token())
    for scheme, status in ("https", 200), ("http", 403):
        headers = {"Host": "agents.example", "Origin": f"{scheme}://agents.example"}
        assert (await api.send("/api/me", headers=headers)).status == status


async def test_what_a_revoked_token_left_waiting_does_not_run(site, api, model, monkeypatch):
    monkeypatch.setattr("bot.runner.RIGHTS_SECONDS", 0)
    model.script(slow := Line("First.", gate=asyncio.Event()))
    path = f"{await api.session()}/messages"
    for text in "One", "Two":
        async with api.open(path, {"text": text}, headers={"Accept": "text/event-stream"}):
            await slow.started.wait()
    site.sql("DELETE FROM token")
    slow.gate.set()
    await site.idle()
    assert site.sql("SELECT outcome FROM turn ORDER BY sent_at") == [("answered",), ("stopped",)]


async def test_a_link_works_once_and_not_late(site):
    link, late, nobody = await site.link(), await site.link(person="late"), Client(site, "")
    site.sql("UPDATE token SET expires_at = 1 WHERE person = 'late'")
    browser = await signed_in(site, link)
    assert (await signed_in(site, link), await signed_in(site, late)) == (None, None)
    assert await signed_in(site, await site.token()) is None
    assert (await nobody("/api/me", headers=browser))["name"] == "ann"
    no_origin = {"Cookie": browser["Cookie"]}
    assert (await nobody.send("/api/sessions", {}, headers=no_origin)).status == 403
    await nobody("/signout", {}, headers=browser)
    assert (await nobody.send("/api/me", headers=browser)).status == 401


async def test_nobody_reaches_anothers_session_or_beyond_their_role(site, api):
    session = await api.session()
    turn = (await api(f"{session}/messages", {"text": "My secret"}))["id"]
    for other in await site.client(person="bob"), await site.client(workspace="slack:T2"):
        own = await other.session()
        assert len(await other("/api/sessions")) == 1
        for path in session, f"{own}/turns/{turn}", f"/playground{own[4:]}/turns/{turn}":
            assert (await other.send(path)).status == 404
        for line in f"agent details {turn}", f"agent-admin teach {turn}":
            reply = await other(f"{own}/commands", {"line": line})
            assert (reply["form"], "secret" in reply["text"]) == (None, False)
    member = await site.client(person="cy", role="member")
    for path, methods in (await member("/openapi.json"))["paths"].items():
        for method in methods if path.startswith("/playground") else ():
            assert (await member.send(path, method=method)).status == 403, path
    paused = await member(f"{await member.session()}/commands", {"line": "agent-admin pause"})
    assert "Only admins" in paused["text"]
    minted = await api(f"{session}/commands", {"line": "agent-admin playground"})
    assert "tsk_" not in minted["text"]


async def test_a_link_from_chat_lasts_while_its_admin_is_one(chat, unstarted, monkeypatch):
    monkeypatch.setattr("bot.web.adapter.RIGHTS_SECONDS", 0)
    site, nobody = unstarted, Client(unstarted, "")
    site.chat, site.env, site.settings[chat.name] = chat, chat.env, chat.config
    await site.start()
    assert "tsk_" not in (await chat.command("alice", "/agent-admin playground")).text
    browser = await signed_in(site, (await chat.command("admin", "/agent-admin playground")).text)
    assert chat.posts("general") == []
    me = await nobody("/api/me", headers=browser)
    assert (me["person"], me["workspace"].partition(":")[0]) == (chat.id_of("admin"), chat.name)
    chat.set_admin("admin", False)
    assert (await nobody.send("/api/me", headers=browser)).status == 401

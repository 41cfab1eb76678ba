"""The subjects. A case is named for its usual size, which `times` multiplies."""

import asyncio
import signal
from contextlib import suppress
from functools import partial
from html import escape
from itertools import cycle
from time import process_time

import psutil

from agents import Router, TaskAgent, Transcript, call, load, vote
from agents.authoring.markdown import read_agent
from agents.embeddings import embedder
from benchmarks.scale import data, texts
from benchmarks.scale.bench import CHATS, QUESTION, soon
from benchmarks.scale.playground import playground
from bot import commands
from bot.features.documents.index import Index
from bot.markdown import DISCORD, SLACK, split
from storage import memories
from storage.documents import source as stored_source
from tests.fakes.model import Line

SERVED = ("Slack", "HTTP")
EVERY = (*CHATS, "HTTP", "command line", "library")
DONE = "At 13:30."
SEARCHES = (
    "How do I catch several exceptions in one clause?",
    "What happens to a generator when its frame is closed?",
    "Which method is called when an attribute is missing from an object?",
    "How are default values of a function's parameters evaluated?",
    "Can a class have more than one metaclass?",
)


async def threads(bench, times):
    case, count = "A question after 50 turns", 50 * times
    first = await bench.say("Slack")
    await bench.db.write(data.lengthen, await bench.shown("Slack", first), count)

    async def follow_up():
        await bench.shown("Slack", await bench.say("Slack", where=first.thread))

    await bench.time(case, "Slack", follow_up)
    turn = await bench.http(f"{(session := await bench.http.session())}/messages", {"text": "Hi"})
    await bench.db.write(data.lengthen, turn["id"], count)
    await bench.time(case, "HTTP", partial(bench.send, session))
    asked = {"role": "user", "content": QUESTION}
    messages = [*[asked, {"role": "assistant", "content": DONE}] * (count - 1), asked]
    body = {"model": "ferry", "messages": messages}
    await bench.time(case, "HTTP, as OpenAI", partial(bench.http, "/v1/chat/completions", body))
    past = [Transcript(QUESTION, answer=DONE, outcome="answered")] * count
    ask = partial(bench.agents["ferry"].ask, QUESTION, bench.context, past)
    await bench.time(case, "library", ask)
    read = partial(bench.http, f"{session}?limit={20 * times}")
    await bench.time("Read 20 turns", "HTTP", read)
    lines = "/agent use ferry\n" + f"{QUESTION}\n" * 10 * times
    await bench.time(
        "A chat of 10 turns", "command line", partial(bench.run, "chat", given=lines), 1
    )


async def answers(bench, times):
    case = "An answer of 10,000 characters"
    answer = Line(texts.SHAPES["answers"](10_000 * times), pause=1e-9)
    await bench.time_turns(case, EVERY, answer, runs=1)
    bench.script.append(answer)
    body = {"model": "ferry", "messages": [{"role": "user", "content": QUESTION}], "stream": True}
    await bench.time(
        case, "HTTP, as OpenAI", partial(bench.events, "/v1/chat/completions", body), 1
    )

    await bench.time_turns("The same, in one burst", ["Slack"], Line(answer.text), runs=1)

    def cost(shape):
        started = process_time()
        for flavor in SLACK, DISCORD:
            split(shape(3_000), flavor)
        return process_time() - started

    worst = max(texts.SHAPES.values(), key=cost)(3_000 * times)
    case = f"The worst of {len(texts.SHAPES)} shapes of Markdown, 3,000 characters"
    await bench.time_turns(case, (*CHATS, "HTTP"), Line(worst, chunks=10), runs=1)


async def steps(bench, times):
    calls = [call("sailings", port="Bute", after=f"{n // 60}:{n % 60}") for n in range(20 * times)]
    await bench.time_turns("20 sandboxed calls in a row", EVERY, *calls, DONE, runs=1)
    await bench.time_turns("20 at once", ("Slack", "library"), calls, DONE)
    asks = [call("ask_agent", agent=f"ferry-{n}", question=QUESTION) for n in range(4 * times)]
    await bench.time_turns("4 sub-queries", ["Slack"], asks, agent="reader")

    class Task(TaskAgent):
        user_prompt = QUESTION

    samples = partial(vote, Task(), using=bench.context, samples=24 * times, lead=24 * times)
    await bench.time("A vote of 24 samples", "library", samples)


async def agents(bench, times):
    async def restart(agent):
        await bench.service.stop()
        started = bench.now()
        await bench.start()
        await bench.ask("Slack", agent=agent)
        return bench.now() - started

    await bench.time("100 agents: start to first answer", "Slack", partial(restart, "ferry-7"), 1)
    await bench.time("The same, routed", "Slack", partial(restart, "auto"), 1)
    await bench.time_turns("A routed question", (*SERVED, "command line"), agent="auto")
    many = [read_agent(f"Line {n}'s sailings", name=f"f{n}", funcs={}) for n in range(50 * times)]
    await (router := Router(embedder())).prepare(many)
    await bench.time("Route among 50 agents", "library", partial(router.route, QUESTION, many))
    case = "List 100 agents"
    await bench.time(case, "Slack", partial(bench.command, "/agent list"))
    await bench.time(case, "HTTP", partial(bench.http, "/api/agents"))
    await bench.time(case, "command line", partial(bench.run, "agent", "list"), 1)
    complete = partial(bench.chats["Discord"].autocomplete, "admin", "/agent use ferry-1")
    await bench.time("Autocomplete", "Discord", complete)


async def examples(bench, times):
    source = data.with_examples("taught", 200 * times)
    (file := bench.folder / "taught.md").write_text(source)

    async def read():
        bench.agents["taught"] = await asyncio.to_thread(load, file)

    case = "Take in an agent of 200 examples"
    register = partial(bench.command, "/agent-admin register", files={file.name: source.encode()})
    await bench.time(case, "Slack", register, 1)
    await bench.time(case, "HTTP", partial(bench.http, "/playground/check", {"source": source}), 1)
    await bench.time(case, "command line", partial(bench.run, "agent", "check", file), 1)
    await bench.time(case, "library", read, 1)
    await bench.time_turns("Its first question", ("Slack", "library"), agent="taught", runs=1)
    await bench.time_turns("A later one", (*SERVED, "library"), agent="taught")
    await bench.time("Open it to edit", "Slack", partial(bench.command, "/agent-admin edit taught"))
    await bench.command("/agent-admin disable taught")


async def documents(bench, times):
    index = Index(bench.db, embedder())
    await bench.db.write(data.add_passages, data.WORKSPACE, "reader", index.model, 5_000 * times)
    queries = cycle(SEARCHES)

    async def search(interface):
        bench.script += call("search_documents", query=next(queries)), DONE
        await bench.ask(interface, agent="reader")

    await bench.time("The first search of 5,000 passages", "Slack", partial(search, "Slack"), 1)
    for interface in SERVED:
        await bench.time("A turn with a search", interface, partial(search, interface), 5)

    sources = [await bench.db.read(stored_source, data.WORKSPACE, "", "reader")]
    await index.search(sources, QUESTION, 5)
    await bench.time(
        "A search", "the index alone", lambda: index.search(sources, next(queries), 5), 5
    )

    async def upload():
        file = {"manual.txt": data.prose(10_000 * times).encode()}
        await bench.command("/agent-admin upload-documents ferry-1", files=file)
        await soon(lambda: bench.service.sql(f"{ours} AND embedded_with != ''"))

    ours = "SELECT 1 FROM document_source WHERE agent = 'ferry-1'"
    await bench.time("Upload and embed 10 kB", "Slack", upload, 1)
    await bench.time_turns(
        "A routed question, with nothing to embed", ["Slack"], agent="auto", runs=7
    )
    await bench.command(
        "/agent-admin upload-documents ferry-1", files={"more.txt": data.prose(700_000).encode()}
    )
    stored = "SELECT id FROM document WHERE name = 'more.txt' AND stamp != ''"
    [(more,)] = await soon(lambda: bench.service.sql(stored))
    await bench.time_turns("The same, while passages are embedded", ["Slack"], agent="auto", runs=7)
    assert bench.service.sql(f"{ours} AND embedded_with = ''"), "Embedding ended too soon."
    await bench.command(f"/agent-admin remove-document ferry-1 {more}")


async def attachments(bench, times):
    async def turn(case, func, files=None, interfaces=SERVED, **args):
        options = {"agent": "reader", "files": files, "runs": 1}
        await bench.time_turns(case, interfaces, call(func, **args), DONE, **options)

    sheet, code = {"sales.csv": data.table(9_000 * times)}, "sum(r['amount'] for r in rows)"
    await turn("Sum a CSV of 9,000 rows", "query_table", sheet, file="#doc1", code=code)
    text = {"manual.txt": data.prose(1_000_000 * times).encode()}
    await turn(
        "Search a 1 MB text file", "read_file", text, ["HTTP"], file="#doc1", query=SEARCHES[0]
    )
    points = range(100 * times)
    drawn = {"title": "Sales", "labels": [*map(str, points)], "values": [*points]}
    await turn("Chart 100 bars", "chart", interfaces=["Slack"], **drawn)
    paragraphs = escape(data.prose(100_000 * times)).split("\n\n")
    bench.site.pages["/"] = "".join(f"<p>{each}</p>" for each in paragraphs)
    await turn("Fetch a 100 kB page", "fetch", interfaces=["Slack"], url=bench.site.url)


async def memory(bench, times):
    alice = bench.chats["Slack"].id_of("alice")
    for n in range(5 * times):
        fact = memories.Fact(
            workspace=data.WORKSPACE, person=alice, text=f"Their boat number {n} is red."
        )
        await bench.db.write(memories.add, fact, 50)
    await bench.time_turns("A question with 5 memories", ["Slack"], agent="assistant")


async def database(bench, times):
    await bench.time_turns("100,000 stored turns: a question", (*CHATS, "HTTP"), runs=7)
    usage = partial(bench.command, "/agent-admin usage 30")
    await bench.time("The usage of 30 days", "Slack", usage)
    await bench.time("The usage of 30 days", "HTTP", partial(bench.get, "/playground/usage"), 1)
    review = partial(bench.command, "/agent-admin review ferry-0")
    await bench.time("Review the busiest agent", "Slack", review, 1)

    async def slowest():
        seconds = {}
        for line in _other_commands():
            started = bench.now()
            await bench.command(line)
            seconds[line] = bench.now() - started
        return max(seconds.values())

    await bench.time("The slowest other command", "Slack", slowest, 1)
    session = await bench.http.session()
    await bench.send(session)
    await bench.time("Erase a session", "HTTP", partial(bench.http, session, method="DELETE"), 1)
    await bench.time("Back up", "command line", partial(bench.run, "backup", "copy.db"), 1)


def _other_commands():
    """Each names an agent of its own, since some take theirs away."""
    given = {"cap": "user 500m", "usage": "30"}
    for number, each in enumerate(commands.signatures(), 2):
        if (each.group, each.name) not in (("agent-admin", "usage"), ("agent-admin", "pause")):
            required = (param for param in each.params if param.required)
            words = (f"ferry-{number}" if param.kind == "agent" else "boats" for param in required)
            yield f"/{each.group} {each.name} {given.get(each.name, ' '.join(words))}".strip()


async def stopping(bench, times):
    """Timed from Stop until the turn shows as stopped, and the stream or the Func has ended."""
    model, mark = bench.service.model, bench.folder / "my-agents/waiting"
    bench.agents["waiter"] = load(mark.with_name("waiter.py"))

    async def begin(interface, agent):
        """Ask, and return the way to stop."""
        if interface in CHATS:
            said = await bench.say(interface, agent=agent)

            async def stop():
                await bench.say(interface, "stop", agent, where=said.thread)
                await bench.shown(interface, said, "stopped")

        elif interface == "HTTP":
            session, body = await bench.http.session(), {"text": QUESTION, "agent": agent}
            stream = asyncio.create_task(bench.events(f"{session}/messages", body))

            async def stop():
                await bench.http(f"{session}/stop", {})
                assert b'"outcome":"stopped"' in (await stream)[-1]

        elif interface == "command line":
            process = await bench.spawn("ask", "--agent", agent, QUESTION)

            async def stop():
                process.send_signal(signal.SIGINT)
                await process.communicate()

        else:
            run = asyncio.create_task(bench.ask(interface, agent=agent))

            async def stop():
                run.cancel()
                await asyncio.wait([run])

        return stop

    async def stopped(interface, agent, line, busy):
        bench.script.append(line)
        stop = await begin(interface, agent)
        await soon(lambda: line.started.is_set() and busy())
        await asyncio.sleep(0.2)
        started = bench.now()
        await stop()
        await soon(lambda: not busy())
        return bench.now() - started

    def stream():
        words = ["boat "] * 1_000 * times
        return Line(chunks=[*words, "."], pause=1e-9, gate=asyncio.Event(), gate_after=len(words))

    def spinning():
        workers = psutil.Process(bench.service.process.pid).children()
        with suppress(psutil.NoSuchProcess):
            threads = (psutil.Process(each.id) for worker in workers for each in worker.threads())
            return any(thread.status() == "running" for thread in threads)

    for case, interfaces, agent, line, busy in (
        ("Stop after 1,000 words", EVERY, "ferry", stream, lambda: model.active),
        (
            "Stop a Func",
            (*SERVED, "library"),
            "waiter",
            lambda: Line(calls=[call("wait")]),
            mark.exists,
        ),
        (
            "Stop a sandboxed loop",
            ["Slack"],
            "spinner",
            lambda: Line(calls=[call("spin")]),
            spinning,
        ),
    ):
        for interface in interfaces:
            await bench.time(case, interface, partial(stopped, interface, agent, line(), busy), 1)


SUBJECTS = (
    *(threads, answers, steps, stopping, memory, attachments, examples),
    *(agents, documents, database, playground),
)

from dataclasses import replace

import pytest

from bot.events import Place
from bot.platform import MessageGone, PlatformError, Throttled, Unavailable
from bot.slack.api import Refused
from bot.ui import Button, Detail, File, Post, Steps
from tests.fakes.chat import Fault

STEPS = Steps("1 step", (Detail("roll", "sides=6\n<!channel> 4"),), "agent steps 1")
POST = Post(STEPS, "You rolled **4**.", footer="dice", controls=(Button("Stop", "agent stop"),))


@pytest.fixture
async def root(fake):
    return await fake.say("alice", "roll", deliver=False)


@pytest.fixture
def place(root):
    return Place("slack", "slack:T0HOME", root.spot.channel, root.id)


async def test_post_edit_find_and_delete(fake, sender, root, place):
    sent = await sender.post(place, Post(text="See https://e.test"), "k1")
    await sender.edit(place, sent, POST, "k1")
    [seen] = fake.posts(root.thread)
    assert (seen.steps, seen.text, seen.footer) == ("1 step", "You rolled **4**.", "dice")
    assert await fake.unfold("alice", seen) == "roll\nsides=6\n<!channel> 4"
    assert [await sender.find(place, key, 0) for key in ("k1", "k2")] == [sent, None]
    await sender.delete(place, sent)
    await sender.delete(place, sent)
    assert fake.posts(root.thread) == fake.pings == []


async def test_a_file_is_found_by_its_key(fake, sender, root, place):
    sent = await sender.post(place, Post(text="Long", file=File("a.md", b"all")), "k")
    assert fake.posts(root.thread)[0].files == {"a.md": b"all"}
    assert await sender.find(place, "k", 0) == sent


@pytest.mark.parametrize("refused", [{"container"}, {"container", "markdown"}, {"actions"}])
async def test_the_answer_lands_when_blocks_are_refused(fake, sender, root, place, refused):
    fake.refused_blocks = refused
    await sender.post(place, POST, "k")
    [seen] = fake.posts(root.thread)
    assert POST.text in seen.text


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("error", Unavailable),
        ("503", Unavailable),
        ("drop", Unavailable),
        ("429", Throttled),
        ("gone", MessageGone),
        ("archived", Refused),
    ],
)
async def test_failures_are_tried_once(fake, sender, place, kind, error):
    fake.calls.clear()
    fake.fault = lambda name: Fault(kind)
    with pytest.raises(PlatformError) as caught:
        await sender.edit(place, "1.0", POST, "k")
    assert (type(caught.value), len(fake.calls)) == (error, 1)


async def test_reading_gives_the_newest_of_others(fake, sender, root, place):
    for number in range(250):
        await fake.say("bob", str(number), root.thread, deliver=False)
    await sender.post(place, POST, "k")
    assert [message.text for message in await sender.read(place, 0, 2)] == ["248", "249"]
    assert len(await sender.read(place, 0, 300)) == 251
    assert len(await sender.read(place, float(root.id), 300)) == 250


async def test_status_stops_once_it_is_known_to_be_off(fake, sender, root, place):
    await sender.typing(place, True)
    assert fake.statuses == {root.thread: "processing"}
    fake.scopes.remove("assistant:write")
    fake.calls.clear()
    await sender.typing(place, True)
    await sender.typing(place, True)
    assert len(fake.calls) == 1


async def test_downloads(fake, sender, heard):
    await fake.say("alice", "", "dm", files={"a.md": b"12345"})
    await fake.settled()
    [file] = heard.messages[0].attachments
    assert await sender.download(file, 5) == b"12345"
    with pytest.raises(PlatformError, match="over the limit"):
        await sender.download(replace(file, size=1), 4)
    with pytest.raises(PlatformError, match="not stored in Slack"):  # The fake, by another name.
        await sender.download(replace(file, url=file.url.replace("127.0.0.1", "localhost")), 5)
    fake.scopes.remove("files:read")
    with pytest.raises(PlatformError, match="login page"):
        await sender.download(file, 500)


async def test_one_refusal_does_not_end_folding(fake, sender, root, place):
    await sender.post(place, POST, "a")
    fake.refused_blocks = {"container"}
    await sender.post(place, POST, "b")
    fake.refused_blocks = set()
    await sender.post(place, POST, "c")
    kinds = [seen.raw["blocks"][0]["type"] for seen in fake.posts(root.thread)]
    assert kinds == ["container", "context", "container"]


async def test_our_own_posts_are_not_heard(fake, sender, heard, root, place):
    heard.followed.add(root.id)
    await sender.post(place, POST, "k")
    await fake.redeliver(fake.posts(root.thread)[0])
    await fake.settled()
    assert heard.messages == []


async def test_the_fake_holds_posts_to_the_stated_rate(fake, sender, place):
    fake.enforce_rates = True
    for _ in range(sender.rate("post", place).count):
        await sender.post(place, POST, "k")
    assert fake.throttled == 0
    with pytest.raises(Throttled):
        for _ in range(50):
            await sender.post(place, POST, "k")

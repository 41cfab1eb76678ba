import time

import pytest

from bot.platform import MessageGone, PlatformError, Unavailable
from bot.ui import Button, File, Post, Steps
from tests.fakes.chat import Fault, Spot, until


def spot(place):
    return Spot(place.channel, place.thread)


async def test_a_post_shows_its_parts_and_is_edited_in_place(fake, sender, heard, thread):
    steps = Steps("1 step: *roll_dice* @everyone", (), "agent steps 7")
    draft = Post(steps, "Rolling", footer="dice_agent", controls=(Button("Stop", "agent stop"),))
    message_id = await sender.post(thread, draft, "k")
    [seen] = fake.posts(spot(thread))
    assert (seen.steps, seen.text, seen.footer) == (steps.summary, "Rolling", "dice_agent")
    assert seen.controls == ["Details", "Stop"]
    await sender.edit(thread, message_id, Post(steps, "@everyone <@&1> https://e.test"), "k")
    assert (seen.controls, seen.footer, fake.pings) == (["Details"], "", [])
    assert await fake.unfold("bob", seen) == "ok"
    assert (heard.requests[0].line, heard.requests[0].place) == ("agent steps 7", thread)


async def test_only_the_named_role_is_pinged_and_only_once(fake, sender, thread):
    post = Post(text="@everyone", ping=fake.id_of("helpers"))
    await sender.edit(thread, await sender.post(thread, post, "k"), post, "k")
    assert fake.pings == [f"<@&{post.ping}>"]


async def test_a_file(fake, sender, thread):
    await sender.post(thread, Post(file=File("my answer.md", b"long")), "k")
    assert fake.posts(spot(thread))[0].files == {"my_answer.md": b"long"}


async def test_a_post_of_unknown_outcome_is_found_and_not_repeated(fake, sender, thread):
    since = time.time()
    fake.fault = lambda name: Fault("drop", after_effect=True) if name == "post" else None
    with pytest.raises(Unavailable):
        await sender.post(thread, Post(text="once"), "k")
    fake.fault = None
    [seen] = fake.posts(spot(thread))
    assert await sender.post(thread, Post(text="once"), "k") == seen.id
    await sender.edit(thread, seen.id, Post(Steps("s", (), "c"), "edited"), "k")
    assert await sender.find(thread, "k", since) == seen.id
    assert await sender.find(thread, "other", since) is None


@pytest.mark.parametrize(
    ("kind", "error"),
    [("503", Unavailable), ("gone", MessageGone), ("forbidden", PlatformError)],
)
async def test_errors_say_whether_to_try_again(fake, sender, thread, kind, error):
    fake.fault = lambda name: Fault(kind) if name == "edit" else None
    with pytest.raises(PlatformError) as raised:
        await sender.edit(thread, "1", Post(text="x"), "k")
    assert raised.type is error


async def test_archived_and_locked_threads(fake, sender, thread):
    message_id = await sender.post(thread, Post(text="draft"), "k")
    await fake.archive(spot(thread))
    with pytest.raises(MessageGone):
        await sender.edit(thread, message_id, Post(text="x"), "k")
    await sender.open_thread(thread, "again")
    await sender.post(thread, Post(text="answer"), "k2")
    await fake.archive(spot(thread), locked=True)
    with pytest.raises(PlatformError, match="locked"):
        await sender.post(thread, Post(text="private"), "k3")
    assert fake.posts("general") == []


async def test_opening_an_archived_forum_post_and_deleting_twice(fake, adapter, sender, hear):
    place = (await hear("alice", "hi", "forum", mention=True)).place
    await fake.archive(spot(place))
    await until(lambda: not adapter.client.get_channel(int(place.thread)))
    await sender.open_thread(place, "x" * 500)
    await sender.typing(place, True)
    message_id = await sender.post(place, Post(text="x"), "k")
    for _ in range(2):
        await sender.delete(place, message_id)
    assert fake.posts(spot(place)) == []


async def test_a_short_rate_limit_is_waited_out_and_our_rate_meets_none(fake, sender, thread):
    faults = iter([Fault("429")])
    fake.fault = lambda name: next(faults, None) if name == "post" else None
    await sender.post(thread, Post(text="first"), "k")
    fake.enforce_rates = True
    count = sender.rate("post", thread).count
    for number in range(count):
        await sender.post(thread, Post(text="more"), f"k{number}")
    assert (len(fake.posts(spot(thread))), fake.throttled) == (count + 1, 0)

"""Charts, and other files that Funcs make."""

from io import BytesIO

import pytest
from PIL import Image

from agents import FuncError, call
from bot.features.attachments.charts import chart

EXPORTER = """\
from agents import CodeShotAgent, File

agent = CodeShotAgent("I export.")

@agent.register_func
def export() -> File:
    return File("out.csv", b"a,b")
"""


@pytest.mark.parametrize("kind", ["bar", "line"])
async def test_each_series_is_drawn_and_text_stays_text(kind):
    made = await chart(r"../$\nope$ Sales", ["$^$", "b"], {"_x": [1, -2], "y": [3, 4]}, kind)
    colours = {colour for _, colour in Image.open(BytesIO(made.content)).getcolors(10**6)}
    assert made.name == "nope-sales.png"
    assert {(31, 119, 180, 255), (255, 127, 14, 255)} <= colours


@pytest.mark.parametrize(
    ("labels", "values", "cause"),
    [
        (["東京"], [1], "font"),
        ([], [], "1 to 1,000"),
        (["a"], [1, 2], "but 2 values"),
        (["a"], [float("nan")], "finite"),
    ],
)
async def test_bad_data_is_refused(labels, values, cause):
    with pytest.raises(FuncError, match=cause):
        await chart("Sales", labels, values)


async def test_a_python_agent_s_func_returns_a_file(unstarted, chat, model):
    unstarted.add_file("exporter.py", EXPORTER)
    unstarted.settings["agents"]["default"] = "exporter"
    await unstarted.start()
    model.script(call("export"), call("export"), "Here")
    posted = await unstarted.ask("Export it")
    assert [post.files for post in chat.posts(posted.spot)] == [{}, {"out.csv": b"a,b"}]

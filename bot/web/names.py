"""Names for sessions that a person can read out, such as `quiet-harbor-4821`."""

from secrets import choice, randbelow

_FIRST = """
    amber ample bold brave brief bright brisk calm clear clever cool crisp dapper eager early easy
    fair fine fond fresh gentle glad golden grand green happy hardy jolly keen kind lively lucky
    mellow merry mild misty neat nimble noble plain proud quick quiet rapid rosy silver sleek snug
    steady sunny swift tidy vivid warm wise witty
"""
_SECOND = """
    acorn anchor aspen badger beacon birch brook canyon cedar cloud comet coral cove crane delta
    ember falcon fern finch fjord garden glade grove harbor hazel heron island lagoon lantern lark
    maple meadow moss orchard otter pebble pine plover pond reef ridge river robin sparrow spruce
    summit thistle tide trail tulip valley walnut willow wren zephyr
"""


def random_name() -> str:
    return f"{choice(_FIRST.split())}-{choice(_SECOND.split())}-{1_000 + randbelow(9_000)}"

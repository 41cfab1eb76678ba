"""A typed task, whose result is a list read by a pattern, offered as an agent."""

from pydantic import Field

from agents import RegexExtractModel, TaskAgent


class Towns(RegexExtractModel):
    _regex = r"<towns>(?P<towns>.*?)</towns>"
    towns: list[str] = Field(min_length=3, max_length=3)


class FindTowns(TaskAgent):
    """Three towns about halfway between two places."""

    system_prompt = "You know geography well."
    user_prompt = "Name three towns about halfway between {start} and {end}."
    regex_extract_model = Towns


agent = FindTowns().as_agent("midway")

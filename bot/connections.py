"""The platforms that the operator has given tokens or an address for."""

from bot.config import Config, ConfigError
from bot.platform import Platform

SLACK_TOKENS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")
DISCORD_TOKEN = "DISCORD_TOKEN"


def configured_platforms(config: Config) -> list[Platform]:
    """Only an SDK that is used gets imported."""
    platforms: list[Platform] = []
    missing = [name for name in SLACK_TOKENS if not config.env.get(name)]
    if len(missing) == 1:
        raise ConfigError(f"Slack needs {missing[0]} as well. Run `threadshot setup slack`.")
    if not missing:
        from bot.slack.adapter import Slack

        platforms.append(Slack(config.slack, *(config.env[name] for name in SLACK_TOKENS)))
    if token := config.env.get(DISCORD_TOKEN):
        from bot.discord.adapter import Discord

        platforms.append(Discord(config.discord, token))
    if config.web.listen:
        from bot.web.adapter import Web

        platforms.append(Web(config.web))
    return platforms

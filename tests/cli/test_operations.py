import tomllib

import pytest

from bot.config import Config
from tests.fakes.discord import FakeDiscord


async def test_setup_checks_and_saves_the_tokens(shell, chat):
    shell.connect(chat, {})
    env = shell.folder / ".env"
    env.write_text("# Ours\nOTHER=1")
    env.chmod(0o644)
    wrong = await shell.run("setup", chat.name, input="xoxb-wrong\nxapp-wrong\n")
    assert (wrong.exit_code, env.read_text()) == (1, "# Ours\nOTHER=1")

    typed = "".join(f"{token}\r\n" for token in chat.env.values())
    result = await shell.run("setup", chat.name, input=typed)
    assert result.exit_code == 0
    assert Config.load(env={}).env == {"OTHER": "1", **chat.env}
    assert env.read_text().startswith("# Ours\n")
    assert env.stat().st_mode & 0o777 == 0o600
    assert not any(token in result.output for token in chat.env.values())
    assert (await shell.run("doctor")).exit_code == 0


async def test_setup_discord_records_a_strangers_server_only_after_a_yes(shell):
    async with FakeDiscord() as discord:
        shell.connect(discord)
        config = shell.folder / "config.toml"
        config.write_text(config.read_text().replace("[discord]", "[discord]  # Ours"))
        await shell.run("setup", "discord", input="\n")
        owned = tomllib.loads(config.read_text())["discord"]["guilds"]
        await shell.run("setup", "discord", input="\nyes\n")
        [*again, added] = tomllib.loads(config.read_text())["discord"]["guilds"]
    assert owned == again
    assert owned and added not in owned
    assert "# Ours" in config.read_text()


async def test_doctor_names_each_fault_and_its_fix(shell, model):
    model.key = "the-right-key"
    shell.write_env({"OPENAI_API_KEY": "a-wrong-secret", "SLACK_BOT_TOKEN": "xoxb-1"})
    (shell.folder / ".env").chmod(0o644)
    shell.add_file("broken.py", "1 / 0")
    result = await shell.run("doctor")
    assert result.exit_code == 1
    assert result.stdout.count("FAIL") == 4
    for said in ("chmod 600", "broken.py:1", "Check [model]", "SLACK_APP_TOKEN"):
        assert said in result.stdout
    assert "a-wrong-secret" not in result.output


async def test_doctor_downloads_no_model(shell):
    shell.settings["model"] = {"name": "nobody/not-downloaded"}
    shell.write_config()
    result = await shell.run("doctor")
    assert (result.exit_code, "was not tried" in result.stdout) == (0, True)


@pytest.mark.sqlite
async def test_a_backup_restores_a_damaged_database(shell):
    await shell.run("chat", input="My ferry is the Bute.\n")
    assert (await shell.run("backup", "copy.db")).exit_code == 0
    assert "already exists" in (await shell.run("backup", "copy.db")).stderr

    database = shell.folder / "bot.db"
    database.write_bytes(database.read_bytes()[:4096] + b"\xff" * 8192)
    assert "Restore a backup." in (await shell.run("doctor")).stdout

    (shell.folder / "copy.db").replace(database)
    await shell.run("chat", "--continue", input="Which ferry?\n")
    assert "My ferry is the Bute." in shell.prompt()

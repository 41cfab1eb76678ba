"""Changing the operator's own files, and keeping all else that is in them."""

import shutil
from collections.abc import Iterable, Mapping

import tomlkit
from dotenv import set_key

from bot.config import Config


def save_secrets(config: Config, secrets: Mapping[str, str]) -> None:
    config.env_file.touch(mode=0o600)
    config.env_file.chmod(0o600)
    for name, value in secrets.items():
        set_key(config.env_file, name, value, quote_mode="never", follow_symlinks=True)


def add_to_list(config: Config, section: str, key: str, values: Iterable[str]) -> None:
    file = config.file.resolve()
    document = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
    if section not in document:
        document[section] = tomlkit.table()
    table = document[section]
    if key not in table:
        table[key] = []
    table[key].extend(values)
    # Written beside it first, so that a full disk cannot leave half a file.
    draft = file.with_name(f"{file.name}.part")
    draft.write_text(tomlkit.dumps(document), "utf-8")
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)

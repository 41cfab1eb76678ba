"""Find the embedded model's GGUF, downloading and converting it the first time.

That work has a process of its own, which can be stopped at once and gives its memory back.
"""

import asyncio
import errno
import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from agents.models.base import ModelError
from agents.text import one_line

HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.gguf)")


async def from_file(file: str) -> Path:
    path = Path(file).expanduser()
    if path.is_file():
        return path
    if not HUB_FILE.fullmatch(file):
        raise ModelError(f"There is no model at {file}. Set `file` to the path of a GGUF file.")
    return await _fetch_apart(file)


async def from_repo(repo: str) -> Path:
    path = converted_path(repo)
    return path if path.is_file() else await _fetch_apart(repo)


def converted_path(repo: str) -> Path:
    return user_cache_path("threadshot") / "models" / (re.sub(r"[^\w.-]", "--", repo) + ".gguf")


async def _fetch_apart(source: str) -> Path:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-X", "utf8", "-m", __name__, source),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        output, _ = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    said = output.decode(errors="replace").strip().rpartition("\n")[2]
    if process.returncode:
        raise ModelError(said or f"Fetching {source} was interrupted. Try again.")
    return Path(said)


def _download(repo: str, file: str) -> Path:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, file), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, file))
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        raise ModelError(
            f"The Hugging Face hub has no {repo}/{file} open to you. Check `name` or `file`, set "
            "HF_TOKEN for a gated model, or set `base_url` if a server runs it."
        ) from None


def _fetch(source: str) -> Path:
    if match := HUB_FILE.fullmatch(source):
        return _download(match[1], match[2])

    from filelock import FileLock

    from agents.models.convert import check, convert

    target = converted_path(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    print(f"Preparing {source} in {target.parent}. This happens once.", file=sys.stderr)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():  # Another process got there first.
            return target
        folder = _download(source, "config.json").parent
        _download(source, "tokenizer.json")
        check(folder, source)
        weights = _download(source, "model.safetensors")
        # numpy reports a full disk only as a short write.
        if shutil.disk_usage(target.parent).free < weights.stat().st_size * 0.6:
            raise OSError(errno.ENOSPC, "No space left on device")
        partial = target.with_suffix(".partial")
        try:
            convert(folder, partial)
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    return target


def _main(source: str) -> int:
    """Prints the file's path, or what went wrong."""
    try:
        print(_fetch(source))
        return 0
    except ModelError as error:
        print(error)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        cause = one_line(str(error), 200)
        if "No space left" in cause:
            fix = "Free some disk space (the default model takes 4.5 GB)"
        elif isinstance(error, OSError) and error.errno:
            fix = "Check that the cache folder can be written"
        else:
            fix = "Check the connection to huggingface.co"
        print(f"Could not fetch {source}. {fix}, or set OPENAI_API_KEY or `base_url`. ({cause})")
    return 1


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))

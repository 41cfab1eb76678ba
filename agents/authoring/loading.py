"""Agents from files and folders."""

import linecache
import sys
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from agents.agent import Agent
from agents.authoring.checks import agent_name
from agents.authoring.markdown import read_agent
from agents.authoring.python import CodeShotAgent
from agents.authoring.sections import MAX_BYTES, TOO_BIG
from agents.errors import AgentError, Problem, ThreadshotError
from agents.funcs import Func

SUFFIXES = (".md", ".markdown", ".py")

_folders: set[str] = set()
"""The folders that were put on `sys.path`, so that modules can import their neighbours."""


def decode(data: bytes, file: str) -> str:
    """The text of an agent's file."""
    if len(data) > MAX_BYTES:
        raise _error(TOO_BIG, file)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _error("This is not UTF-8 text. Save the file as UTF-8.", file, line) from None
    if "\0" in text:
        raise _error("This holds NUL bytes, so is not UTF-8 text. Save the file as UTF-8.", file)
    return text


def agent_files(paths: Iterable[str | Path]) -> list[Path]:
    """The named files, and the agents' files directly inside the named folders, once each."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        inside = filter(_may_be_agent, sorted(path.glob("*"))) if path.is_dir() else [path]
        for file in inside:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def load_paths(
    paths: Iterable[str | Path], funcs: Mapping[str, Func]
) -> tuple[list[Agent], list[Problem]]:
    """The agents that load, and why the others do not. Warnings stay on their agents."""
    named = [Path(path) for path in paths]
    agents: dict[str, Agent] = {}
    problems: list[Problem] = []
    for path in agent_files(named):
        try:
            loaded = load_file(path, funcs, required=path in named)
        except AgentError as error:
            problems += error.problems
            continue
        for agent in loaded:
            first = agents.setdefault(agent.name, agent)
            if Path(first.file).resolve() != Path(agent.file).resolve():
                message = f"There is already an agent `{agent.name}`, in {first.file}. Rename one."
                problems.append(Problem(message, file=str(path)))
    return list(agents.values()), problems


def load_file(path: str | Path, funcs: Mapping[str, Func], *, required: bool = True) -> list[Agent]:
    """Raises `AgentError`. Unless `required`, a module without agents is just a helper."""
    path, file = Path(path), str(path)
    try:
        with path.open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise _error(f"This cannot be read: {error.strerror}. Check the path.", file) from None
    if path.suffix.lower() not in SUFFIXES:
        raise _error("An agent's file ends in `.md` or `.py`. Rename it.", file)
    source = decode(data, file)
    if path.suffix.lower() != ".py":
        return [read_agent(source, name=path.stem, file=file, funcs=funcs)]

    agents = _agents_in(_run_module(source, path))
    if required and not agents:
        raise _error("There is no agent here. Add `agent = CodeShotAgent(…)` to the module.", file)
    neighbours = _neighbours(path.parent)
    for agent in agents:
        # An agent that this module only imports belongs to the file that made it.
        homes = (module.__file__ for module in neighbours if agent in _agents_in(module))
        agent.file = next(homes, None) or file
        named = agent.is_named if isinstance(agent, CodeShotAgent) else agent.name
        try:
            agent.name = agent_name(agent.name if named else Path(agent.file).stem)
        except ValueError as error:
            raise _error(f"{error} Pass `name=` to the agent.", file) from None
        if isinstance(agent, CodeShotAgent):
            agent.check(funcs)
    if len({agent.name for agent in agents}) < len(agents):
        raise _error("Two agents here have the same name. Pass `name=` to each.", file)
    return agents


def _may_be_agent(path: Path) -> bool:
    ignored = path.name.startswith((".", "_", "~$")) or path.stem.lower() == "readme"
    return path.suffix.lower() in SUFFIXES and not ignored and path.is_file()


def _agents_in(module: ModuleType) -> list[Agent]:
    return list(dict.fromkeys(value for value in vars(module).values() if isinstance(value, Agent)))


def _run_module(source: str, path: Path) -> ModuleType:
    file = str(path)
    _enter_folder(path.parent)
    # Under its own name, `calendar.py` would replace the standard library's.
    module = ModuleType(f"threadshot_agent_{abs(hash(path.resolve())):x}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # Dataclasses and pydantic look their module up.
    linecache.checkcache(file)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise AgentError(_explain(error, file)) from error
    return module


def _enter_folder(folder: Path) -> None:
    """Let imports find this folder's modules: after installed ones, before other agents'."""
    here = str(folder.resolve())
    others = _folders - {here}
    for other in others:
        for module in _neighbours(Path(other)):
            top = module.__name__.partition(".")[0]
            if (folder / f"{top}.py").exists() or (folder / top).is_dir():
                sys.modules.pop(module.__name__, None)
    if here not in sys.path:
        _folders.add(here)
        sys.path.append(here)
    sys.path.sort(key=others.__contains__)


def _neighbours(folder: Path) -> list[ModuleType]:
    """The modules that have been imported from a folder."""
    here = folder.resolve()
    names = {path.stem for path in here.glob("*")}
    return [
        module
        for name, module in list(sys.modules.items())
        if (top := name.partition(".")[0]) in names
        and str(getattr(module, "__file__", "")).startswith(str(here / top))
    ]


def _explain(error: BaseException, file: str) -> list[Problem]:
    frames = traceback.extract_tb(error.__traceback__)
    line = next((frame.lineno or 0 for frame in reversed(frames) if frame.filename == file), 0)
    match error:
        case AgentError():
            return [p if p.file else replace(p, file=file, line=line) for p in error.problems]
        case SyntaxError():
            return [Problem(f"SyntaxError: {error.msg}", error.lineno or 0, error.filename or file)]
        case SystemExit():
            message = 'The module exits as it loads. Put that under `if __name__ == "__main__":`.'
        case ModuleNotFoundError(name="fixieai"):
            message = "Change this import to `import agents as fixieai`."
        case ThreadshotError():
            message = str(error)
        case _:
            message = f"{type(error).__name__}: {error}"
    return [Problem(message, line, file)]


def _error(message: str, file: str, line: int = 0) -> AgentError:
    return AgentError([Problem(message, line, file)])

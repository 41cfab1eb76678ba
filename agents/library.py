"""The names that `import agents` offers."""

from pathlib import Path

from agents.agent import Agent
from agents.authoring.fixie import (
    AgentException,
    AgentQuery,
    AgentResponse,
    DocumentCorpus,
    LlmSettings,
    OAuthHandler,
    OAuthParams,
)
from agents.authoring.loading import load_file
from agents.authoring.python import CodeShotAgent
from agents.builtins import BUILTINS
from agents.context import (
    Asker,
    Budget,
    Context,
    Directory,
    Journal,
    Limits,
    UserStorage,
    UserStore,
)
from agents.errors import AgentError, FuncError, LimitReached, ThreadshotError
from agents.funcs import File, Func, Message
from agents.loop import run
from agents.models.base import Completion, Model, ModelError, Request
from agents.models.scripted import ScriptedModel, call
from agents.models.settings import ModelSettings, connect
from agents.react import Action, ReActAgent, Unfinished
from agents.routing import RoutedDirectory, Router
from agents.tasks import TaskAgent
from agents.transcript import Step, Transcript, Usage
from agents.typed import BadReply, RegexExtractModel
from agents.voting import Vote, vote

__all__ = [
    "BUILTINS",
    "Action",
    "Agent",
    "AgentError",
    "AgentException",
    "AgentQuery",
    "AgentResponse",
    "Asker",
    "BadReply",
    "Budget",
    "CodeShotAgent",
    "Completion",
    "Context",
    "Directory",
    "DocumentCorpus",
    "File",
    "Func",
    "FuncError",
    "Journal",
    "LimitReached",
    "Limits",
    "LlmSettings",
    "Message",
    "Model",
    "ModelError",
    "ModelSettings",
    "OAuthHandler",
    "OAuthParams",
    "ReActAgent",
    "RegexExtractModel",
    "Request",
    "RoutedDirectory",
    "Router",
    "ScriptedModel",
    "Step",
    "TaskAgent",
    "ThreadshotError",
    "Transcript",
    "Unfinished",
    "Usage",
    "UserStorage",
    "UserStore",
    "Vote",
    "call",
    "connect",
    "load",
    "run",
    "vote",
]


def load(path: str | Path) -> Agent:
    """The agent in a Markdown or Python file."""
    return load_file(path, BUILTINS)[0]

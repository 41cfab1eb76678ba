"""A dialect writes a transcript for a model, and reads the reply back."""

from agents.dialects.base import Dialect
from agents.dialects.constrained import Constrained
from agents.dialects.react import ReAct
from agents.dialects.tools import Tools

DIALECTS: dict[str, Dialect] = {"tools": Tools(), "codeshot": Constrained(), "react": ReAct()}

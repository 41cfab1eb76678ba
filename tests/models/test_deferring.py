"""Putting off openai's typed models must not break them for anyone else."""

import subprocess
import sys

PROGRAM = """
import sys
from agents.models.deferring import defer_openai_types
defer_openai_types()
import openai
assert "openai.types.responses.response" not in sys.modules
from openai.types import Model
from openai.types.responses import Response
client = openai.OpenAI(api_key="none")
assert client.responses and client.chat.completions and openai.types.Batch
"""


def test_types_load_when_they_are_asked_for():
    assert subprocess.run([sys.executable, "-c", PROGRAM]).returncode == 0

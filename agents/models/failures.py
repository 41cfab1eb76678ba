"""What a server's refusal means, in words that name the fix."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

from agents.models.base import ContextOverflow, ModelError, ModelUnavailable, ToolsUnsupported
from agents.models.endpoint import Endpoint
from agents.models.reply import clean
from agents.text import one_line

OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceeds? .{0,40}context|context .{0,20}exceeded|maximum model length|input token count"
    r"|context length is only|greater than the context length"
)
CONTEXT_SIZE = re.compile(
    r'(?:"n_ctx": |context length (?:is|of) (?:only )?|model length of |tokens > '
    r"|tokens allowed \(|context size \()(\d+)"
)
NO_TOOLS = re.compile(
    r"support(s|ed)? (for )?(tool|function)|enable-auto-tool-choice|--jinja"
    r"|\b(tools|tool use|tool calling|function calling)\b.{0,50}(not |un)(support|enabled|allowed)"
    r"|(unknown|unrecognized|unsupported|unexpected|extra).{0,60}\btools\b(?![.\[])"
)
NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient (credit|balance)")
BAD_KEY = re.compile(r"invalid_api_key|api key not valid|valid api key|incorrect api key")
NO_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|(unknown|invalid|valid) model"
    r"|model.{0,120}(not found|not exist)|not_found_error.*model"
)


@dataclass
class Refusal(Exception):
    """An error that a server sent, as a status or in the stream."""

    body: Any
    status: int = 0
    """Zero for an error in the stream."""
    headers: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.body, list) and self.body:  # Gemini
            self.body = self.body[0]
        if isinstance(self.body, dict):
            self.body = self.body.get("error") or self.body
        if not isinstance(self.body, dict):
            self.body = {"message": str(self.body)}
        if not self.status and isinstance(self.body.get("code"), int):
            self.status = self.body["code"]
        self.text = clean(json.dumps(self.body, ensure_ascii=False))
        self._words = self.text[:4000].lower()

    def blames(self, parameters: Iterable[str]) -> str | None:
        """Which of these the server objects to, if any."""
        if self.status not in (400, 422) or OVERFLOW.search(self._words):
            return None
        param = str(self.body.get("param")).partition(".")[0]
        # A validation error may quote the whole request, so take the first that it names.
        named = (param, *re.findall(r"\w+", self._words))
        candidates = set(parameters)
        return next((word for word in named if word in candidates), None)

    def explain(self, endpoint: Endpoint, model: str, sent_tools: bool = False) -> ModelError:
        words, status = self._words, self.status
        detail = one_line(endpoint.redact(f"{status or 'In the stream'}: {self.text}"), 1000)
        if status == 402 or NO_CREDIT.search(words):
            return ModelError(f"The account at {endpoint} is out of credit. Add some.", detail)
        if status == 401 or BAD_KEY.search(words):
            variable = endpoint.key_env or "`api_key_env`"
            cause = "refused the key. Check" if endpoint.key else "needs a key. Set"
            return ModelError(f"The model server at {endpoint} {cause} {variable}.", detail)
        if status == 413 or (status != 429 and OVERFLOW.search(words)):
            size = CONTEXT_SIZE.search(words)
            message = f"This is more than {model} can read at once. Shorten it, or start afresh."
            return ContextOverflow(message, detail, int(size[1]) if size else None)
        if sent_tools and NO_TOOLS.search(words):
            message = f'{model} cannot call tools here. Set `dialect` to "auto" or "codeshot".'
            return ToolsUnsupported(message, detail)
        if status in (0, 408, 409, 429) or status >= 500:
            state = "is busy" if status in (429, 503, 529) else "had an error"
            message = f"The model server {state}. Try again in a moment."
            return ModelUnavailable(message, detail, self._retry_after())
        if NO_MODEL.search(words):
            message = f"{endpoint} has no model `{model}`. Check `name` in the model's settings."
        elif status in (404, 405):
            message = f"{endpoint} has no such API. Check `base_url` (most end in /v1) and `api`."
        elif status == 403:
            message = f"{endpoint} denied the request. Check that the key may use {model}."
        else:
            said = one_line(endpoint.redact(clean(str(self.body.get("message", self.text)))), 200)
            message = f"The model server refused the request: {said}"
        return ModelError(message, detail)

    def _retry_after(self) -> float | None:
        with suppress(KeyError, ValueError):
            return max(0.0, float(self.headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            return max(0.0, float(self.headers["retry-after"]))
        with suppress(KeyError, ValueError):
            when = parsedate_to_datetime(self.headers["retry-after"])
            return max(0.0, when.timestamp() - time.time())
        return None

"""A loopback `/v1/embeddings`. Texts are as near as the words that they share."""

import re
from hashlib import blake2b

from aiohttp import web
from aiohttp.test_utils import TestServer

from agents.embeddings import EmbeddingSettings

SIZE = 512
COMMON = re.compile(
    "a|an|and|are|at|can|do|does|for|how|i|in|is|it|me|my|of|on|s|the|this|to|what|who|with|you"
)


def vector(text):
    values = [0.0] * SIZE
    for word in re.findall(r"\w+", text.casefold()):
        digest = blake2b(word.removesuffix("s").encode(), digest_size=8).digest()
        for start in range(0, 8, 2):  # Four places a word, so that one collision means little.
            number = int.from_bytes(digest[start : start + 2])
            sign = 1 if number // SIZE % 2 else -1
            values[number % SIZE] += sign * (0.2 if COMMON.fullmatch(word) else 1)
    return values


class FakeEmbeddings:
    """`async with FakeEmbeddings() as e`, then `e.settings`, or `e.url` with any `name`."""

    def __init__(self):
        self.texts = []
        """Every text that it was sent."""
        self.keys = []
        """The Authorization header of each request."""
        self.replies = []
        """Responses to give, in order, before it answers properly again."""
        app = web.Application()
        app.router.add_post("/v1/embeddings", self._embed)
        self._server = TestServer(app)

    async def __aenter__(self):
        await self._server.start_server()
        self.url = str(self._server.make_url("/v1"))
        self.settings = EmbeddingSettings(name="fake", base_url=self.url)
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    async def _embed(self, request):
        texts = (await request.json())["input"]
        self.keys.append(request.headers.get("Authorization"))
        if self.replies:
            return self.replies.pop(0)
        if not texts or not all(texts):
            return web.json_response({"error": {"message": "input is empty"}}, status=400)
        self.texts += texts
        data = [{"index": i, "embedding": vector(text)} for i, text in enumerate(texts)]
        return web.json_response({"object": "list", "data": data})

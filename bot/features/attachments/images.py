"""Showing an image to a model, in a request of its own, so that later ones do not pay for it."""

import re
from base64 import b64encode
from io import BytesIO

from agents.asking import complete
from agents.errors import FuncError
from agents.models.base import Json, ModelError, Request, estimate_tokens
from agents.models.embedded import EmbeddedModel
from agents.replies import model_for
from bot.context import ChatContext
from bot.features.attachments.fetching import find, opened
from bot.features.heavy import in_thread

LONGEST_SIDE = 1_568
MOST_PIXELS = 50_000_000
TOKENS = 1_500

BLIND = "this model takes no images. Tell the user that you cannot see it."
# Some servers drop an image without a word.
_INSTRUCTIONS = "Answer from the image alone. If you were given no image, say so."
_REFUSED = re.compile(r"image|vision|multi-?modal|content.{0,60}string", re.IGNORECASE)


class _ImageRequest(Request):
    def estimate_tokens(self) -> int:
        """An image costs by its pixels, not by the length of its encoding."""
        return TOKENS + estimate_tokens(self.messages[-1]["content"][0]["text"])


async def view_image(file: str, question: str, context: ChatContext) -> str:
    """Look at an attached image, such as #image1, to answer a question."""
    found, model = await find(file, context), model_for(context.agent, context)
    if isinstance(model, EmbeddedModel):
        raise FuncError(BLIND)
    content = await opened(found, context)
    picture = await in_thread(lambda: _as_jpeg(found.name, content))
    url = f"data:image/jpeg;base64,{b64encode(picture).decode()}"
    parts = [{"type": "text", "text": question}, {"type": "image_url", "image_url": {"url": url}}]
    messages: list[Json] = [
        {"role": "system", "content": _INSTRUCTIONS},
        {"role": "user", "content": parts},
    ]
    try:
        return (await complete(model, _ImageRequest(messages), context)).text
    except ModelError as error:
        if _REFUSED.search(error.detail):
            raise FuncError(BLIND) from None
        raise


def _as_jpeg(name: str, content: bytes) -> bytes:
    """Upright, no larger than models use, and without the camera's notes, such as where it was."""
    from PIL import Image, ImageOps

    too_large = FuncError(f"{name} has over {MOST_PIXELS // 10**6} megapixels. Scale it down.")
    try:
        with Image.open(BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP")) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise FuncError(f"{name} is damaged, or is not a PNG, JPEG, GIF, WebP or BMP.") from None
    page = Image.new("RGB", upright.size, "white")
    page.paste(upright, mask=upright)
    page.save(saved := BytesIO(), "JPEG", quality=90)
    return saved.getvalue()

"""Turns the images of a request into data URLs that a vision model can read."""

import math
import re
from collections.abc import Sequence

from cachetools import TTLCache

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.limits import MAX_IMAGES
from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.fetching.fetcher import Fetcher, FetchFailed
from breeze.orchestrator.media.pictures import (
    LEAST_TOKENS,
    LONG_PIXELS,
    MAX_PIXELS,
    SMALL_PIXELS,
    image_tokens,
    size_of,
    tiles_needed,
)

MAX_DOWNLOAD_BYTES = 32 * 2**20
DECODE_SECONDS = 120

_DECODER = "breeze.orchestrator.media.image_decoder"
_URL = re.compile(r"\s{0,999}https?://", re.IGNORECASE)


class Images:
    def __init__(self, fetcher: Fetcher, workers: WorkerPool) -> None:
        self._fetcher, self._workers = fetcher, workers
        # A conversation's images come back with every turn.
        self._copies: TTLCache[tuple[int, int, int], list[str]] = TTLCache(
            64 * 2**20, 1800, getsizeof=lambda urls: sum(map(len, urls))
        )

    async def prepare(self, images: Sequence[str], user: str) -> list[str]:
        """Gives images to keep and to pass to `fit`. An error names the first that is wrong."""
        if len(images) > MAX_IMAGES:
            raise TooLarge(
                "too_many_images", f"There are {len(images)} images. Send at most {MAX_IMAGES}."
            )
        # One at a time, so that a request holds one download.
        return [await self._prepare(number, image, user) for number, image in enumerate(images, 1)]

    async def passable(self, image: str, user: str) -> str:
        """For a caller who writes the prompt: the same image, unless it would harm the model."""
        return await self._prepare(1, image, user, as_given=True)

    async def fit(
        self, urls: Sequence[str], tokens: int, user: str, reply: Reply | None = None
    ) -> list[list[str]]:
        """What to send for each image, oldest first: itself, a smaller copy, tiles or nothing.

        Together they cost at most `tokens`, but the newest is always sent.
        """
        wanted = [tiles_needed(url) for url in urls]
        counts, pixels = wanted, MAX_PIXELS
        if sum(map(image_tokens, urls)) > tokens:
            counts, pixels = _share(wanted, max(1, tokens // LEAST_TOKENS)), SMALL_PIXELS
        if reply:
            _warn(urls, wanted, counts, reply)
        return [
            await self._cut(url, count, pixels, user) if count else []
            for url, count in zip(urls, counts, strict=True)
        ]

    async def _cut(self, url: str, count: int, pixels: int, user: str) -> list[str]:
        if math.prod(size_of(url)) <= pixels:
            return [url]
        if (tiles := self._copies.get(key := (hash(url), count, pixels))) is None:
            tiles = self._copies[key] = await self._workers.run(
                f"{_DECODER}:tiles", [url], count, pixels, user=user, seconds=DECODE_SECONDS
            )
        return list(tiles)

    async def _prepare(self, number: int, image: str, user: str, as_given: bool = False) -> str:
        try:
            return await self._decode(image, user, as_given)
        except FetchFailed as error:
            raise InvalidInput(
                "invalid_image", f"Image {number} could not be fetched: {error}. Attach its file."
            ) from None
        except JobTooLarge as error:
            raise TooLarge(
                "image_too_large", f"Image {number} is too large: {error}. Scale it down."
            ) from None
        except JobFailed as error:
            raise InvalidInput(
                "invalid_image",
                f"Image {number} cannot be read: {error}. Send a JPEG, PNG, WebP, GIF, HEIC, AVIF, "
                "BMP or TIFF.",
                hint="An image is base64, a data URL or an http(s) URL. Documents go to /files.",
            ) from None

    async def _decode(self, image: str, user: str, as_given: bool) -> str:
        job, data = "from_base64", list[str | bytes | bytearray]([image])
        if _URL.match(image):
            download = await self._fetcher.get(image, MAX_DOWNLOAD_BYTES, accept="image/*")
            if download.cut:
                raise JobTooLarge(f"its file is over {MAX_DOWNLOAD_BYTES // 2**20} MiB")
            job, data = "from_file", [download.body]
        job, arguments = ("passable", [job == "from_base64"]) if as_given else (job, [])
        url = await self._workers.run(
            f"{_DECODER}:{job}", data, *arguments, user=user, seconds=DECODE_SECONDS
        )
        return str(url)


def _share(wanted: list[int], places: int) -> list[int]:
    """A place for each image from the newest back, and then for their further tiles."""
    counts = [int(number >= len(wanted) - places) for number in range(len(wanted))]
    for number in reversed(range(len(wanted))):
        counts[number] += min(wanted[number] - counts[number], places - sum(counts))
    return counts


def _warn(urls: Sequence[str], wanted: list[int], counts: list[int], reply: Reply) -> None:
    hint = "A larger window (OLLAMA_CONTEXT_LENGTH) holds more."
    if missing := counts.count(0):
        which = "the oldest" if missing == 1 else f"the oldest {missing}"
        message = f"The model had no room to see {which} of the {len(urls)} images."
        reply.warn("image_omitted", message, hint)
    for number, (url, needed, given) in enumerate(zip(urls, wanted, counts, strict=True), 1):
        size = size_of(url)
        shrunk_to_keep = math.prod(size) > 0.99 * LONG_PIXELS and min(size) < 900
        if given and (given < needed or shrunk_to_keep):
            message = f"Image {number} was shrunk, and its small text may be unreadable. Crop it."
            reply.warn("image_shrunk", message, hint)

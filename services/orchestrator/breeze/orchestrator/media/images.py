"""Turns the images of a request into data URLs that a vision model can read."""

import asyncio
import re
from collections.abc import Sequence

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.limits import MAX_IMAGES
from breeze.common.worker import JobFailed, JobTooLarge
from breeze.orchestrator.tools.web.fetcher import Fetcher, FetchFailed

MAX_DOWNLOAD_BYTES = 32 * 2**20
DECODE_SECONDS = 120

_URL = re.compile(r"\s{0,999}https?://", re.IGNORECASE)


async def prepare_images(images: Sequence[str], fetcher: Fetcher) -> list[str]:
    """An error names the first image that is wrong."""
    if len(images) > MAX_IMAGES:
        raise TooLarge(
            "too_many_images", f"There are {len(images)} images. Send at most {MAX_IMAGES}."
        )
    # One at a time, so that a request holds one download and takes one worker from other users.
    return [await _prepare(number, image, fetcher) for number, image in enumerate(images, 1)]


async def _prepare(number: int, image: str, fetcher: Fetcher) -> str:
    try:
        async with asyncio.timeout(DECODE_SECONDS):
            return await _normalise(image, fetcher)
    except FetchFailed as error:
        raise InvalidInput(
            "invalid_image", f"Image {number} could not be fetched: {error}. Send it as base64."
        ) from None
    except (JobTooLarge, TimeoutError) as error:
        reason = str(error) or f"it was not decoded within {DECODE_SECONDS} seconds"
        raise TooLarge(
            "image_too_large", f"Image {number} is too large: {reason}. Scale it down."
        ) from None
    except JobFailed as error:
        raise InvalidInput(
            "invalid_image",
            f"Image {number} cannot be read: {error}. Send a JPEG, PNG, WebP, GIF, HEIC, AVIF, "
            "BMP or TIFF as base64, a data URL or an http(s) URL.",
        ) from None


async def _normalise(image: str, fetcher: Fetcher) -> str:
    run = fetcher.workers.run
    if _URL.match(image):
        download = await fetcher.get(image, MAX_DOWNLOAD_BYTES, accept="image/*")
        if download.cut:
            raise JobTooLarge(f"its file is over {MAX_DOWNLOAD_BYTES // 2**20} MiB")
        return str(await run("breeze.orchestrator.media.image_decoder:from_file", [download.body]))
    return str(await run("breeze.orchestrator.media.image_decoder:from_base64", [image]))

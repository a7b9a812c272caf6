"""The sizes of the images that a model is sent, and what they cost."""

import base64
import math
import struct

PREFIX = "data:image/jpeg;base64,"
MAX_PIXELS = 1024 * 1024
# Qwen-VL spends a token on each 28 by 28 pixels, but at least 1,024, so a smaller copy saves none.
SMALL_PIXELS = 1024 * 28 * 28
LEAST_TOKENS = 1040
# Qwen-VL rejects a side shorter than one patch, and sides further apart than 200 to 1.
MIN_SIDE = 32
MAX_SIDE = 4096
# A long image, such as a screenshot of a whole page, is kept large enough to be cut into tiles.
LONG_RATIO = 2.5
LONG_PIXELS = 8 * MAX_PIXELS
# Of a tile: a line of text that one tile cuts is whole in the next.
OVERLAP = 0.05

_FRAME_HEADER = b"\xff\xc0\x00\x11\x08"


def fitted(width: int, height: int, pixels: int = MAX_PIXELS) -> tuple[int, int]:
    wanted = max(1, MIN_SIDE / min(width, height))
    scale = min(wanted, math.sqrt(pixels / (width * height)), MAX_SIDE / max(width, height))
    return max(1, int(width * scale + 1e-9)), max(1, int(height * scale + 1e-9))


def kept_size(width: int, height: int) -> tuple[int, int]:
    short, long = sorted((width, height))
    if long < LONG_RATIO * short or short * long <= MAX_PIXELS:
        return fitted(width, height)
    scale = min(1, 1024 / short, math.sqrt(LONG_PIXELS / (short * long)), 32_000 / long)
    return max(1, int(width * scale)), max(1, int(height * scale))


def size_of(url: str) -> tuple[int, int]:
    """Of a JPEG that the decoder wrote, whose header is short."""
    header = base64.b64decode(url[len(PREFIX) : len(PREFIX) + 1024])
    height, width = struct.unpack_from(">HH", header, header.find(_FRAME_HEADER) + 5)
    return width, height


def tiles_needed(url: str) -> int:
    pixels = math.prod(size_of(url))
    return 1 if pixels <= MAX_PIXELS else math.ceil(pixels / MAX_PIXELS / (1 - OVERLAP))


def image_tokens(url: str) -> int:
    """With all its tiles, if it needs some."""
    pixels = min(math.prod(size_of(url)), MAX_PIXELS)
    return tiles_needed(url) * max(LEAST_TOKENS, pixels // (28 * 28) + 16)

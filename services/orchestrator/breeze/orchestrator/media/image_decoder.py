"""Any common image as an upright, small JPEG without metadata. Only workers import this."""

import base64
import binascii
import contextlib
import io
import math
from urllib.parse import unquote_to_bytes

import pi_heif  # type: ignore[import-untyped]
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from breeze.common.limits import MAX_IMAGE_PIXELS
from breeze.common.worker import JobFailed, JobTooLarge

MAX_PIXELS = 1024 * 1024
# Qwen-VL rejects a side shorter than one patch, and sides further apart than 200 to 1.
MIN_SIDE = 32
MAX_SIDE = 4096
# Pillow knows many more, and hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "BMP", "TIFF", "ICO")

_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def from_base64(text: bytes) -> str:
    # The media type of a data URL is often wrong, so only the bytes are believed.
    digits = text[text.find(b",", 0, 1024) + 1 :]
    if b"%" in digits:
        digits = unquote_to_bytes(digits)
    digits = digits.translate(_URL_SAFE, b" \t\r\n\f\v").rstrip(b"=")
    try:
        data = base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except binascii.Error:
        raise JobFailed("it is not base64") from None
    return from_file(data)


def from_file(data: bytes) -> str:
    if not data:
        raise JobFailed("it is empty")
    pi_heif.register_heif_opener()
    # Also covers the frames and icons inside a file, though Pillow refuses only at twice this.
    Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            flat = _flatten(_shrink(image))
    except JobFailed:
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels() from None
    except UnidentifiedImageError:
        raise JobFailed("its bytes are not an image in a known format") from None
    except Exception:  # Each decoder reports damage in its own way.
        raise JobFailed("its file is damaged or cut short") from None
    output = io.BytesIO()
    # Full colour resolution keeps the text of a screenshot legible.
    flat.save(output, "JPEG", quality=90, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(output.getvalue()).decode()


def fitted(width: int, height: int) -> tuple[int, int]:
    wanted = max(1, MIN_SIDE / min(width, height))
    scale = min(wanted, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))
    return max(1, int(width * scale + 1e-9)), max(1, int(height * scale + 1e-9))


def _too_many_pixels() -> JobTooLarge:
    return JobTooLarge(f"it has more than {MAX_IMAGE_PIXELS // 10**6} megapixels")


def _shrink(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise _too_many_pixels()
    if image.format in ("JPEG", "MPO"):
        # Decodes at a half, a quarter or an eighth of the size.
        image.draft(None, fitted(*image.size))
    image.load()
    # Damaged metadata is no reason to refuse good pixels.
    with contextlib.suppress(Exception):
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    return image.resize(fitted(*image.size), Image.Resampling.LANCZOS, reducing_gap=2)


def _eight_bits(image: Image.Image) -> Image.Image:
    """A plain conversion would clip every value above 255 to white."""
    deep = image.convert("F")
    peak = deep.getextrema()[1]
    assert not isinstance(peak, tuple)
    white = 65535 if image.mode.startswith("I;16") else peak or 1
    return deep.point(lambda value: value * (255 / white)).convert("L")


def _flatten(image: Image.Image) -> Image.Image:
    """Copies the pixels alone onto a new canvas."""
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    # A white logo would vanish on white.
    pale = (
        alpha and alpha.getbbox() and ImageStat.Stat(image.convert("L"), alpha).extrema[0][0] > 230
    )
    size = max(image.width, MIN_SIDE), max(image.height, MIN_SIDE)
    canvas = Image.new("RGB", size, "black" if pale else "white")
    canvas.paste(image, mask=alpha)
    return canvas

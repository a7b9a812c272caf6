"""Any common image as an upright, small JPEG without metadata. Only workers import this."""

import base64
import binascii
import contextlib
import io
from urllib.parse import unquote_to_bytes

import pi_heif  # type: ignore[import-untyped]
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from breeze.common.limits import MAX_IMAGE_PIXELS
from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.orchestrator.media.pictures import (
    MAX_PIXELS,
    MIN_SIDE,
    OVERLAP,
    PREFIX,
    fitted,
    kept_size,
    tiles_needed,
)

# Pillow knows many more, and hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "BMP", "TIFF", "ICO")

_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def from_base64(text: bytes) -> str:
    return from_file(_bytes_of(text))


def passable(data: bytes, encoded: bool) -> str:
    """One image that a model server can take. A small, sound JPEG or PNG stays as it is."""
    data = _bytes_of(data) if encoded else data
    url = from_file(data)
    with Image.open(io.BytesIO(data), formats=FORMATS) as image:
        plain = image.format in ("JPEG", "PNG") and image.mode in ("RGB", "L")
        with contextlib.suppress(Exception):
            if plain and image.size == fitted(*image.size) and image.getexif().get(274, 1) == 1:
                return (
                    f"data:{image.get_format_mimetype()};base64,{base64.b64encode(data).decode()}"
                )
    return single(url)


def single(url: str) -> str:
    """An image of `from_file` in one piece, however long it is."""
    return tiles(url.encode(), 1, MAX_PIXELS)[0] if tiles_needed(url) > 1 else url


def _bytes_of(text: bytes) -> bytes:
    # The media type of a data URL is often wrong, so only the bytes are believed.
    digits = text[text.find(b",", 0, 1024) + 1 :]
    if b"%" in digits:
        digits = unquote_to_bytes(digits)
    digits = digits.translate(_URL_SAFE, b" \t\r\n\f\v").rstrip(b"=")
    try:
        return base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except binascii.Error:
        raise JobFailed("it is not base64") from None


def from_file(data: bytes) -> str:
    if not data:
        raise JobFailed("it is empty")
    pi_heif.register_heif_opener()
    # Also covers the frames and icons inside a file, though Pillow refuses only at twice this.
    Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            small = _shrink(image)
    except (JobFailed, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels() from None
    except UnidentifiedImageError:
        raise JobFailed("its bytes are not an image in a known format") from None
    except Exception:  # Each decoder reports damage in its own way.
        raise JobFailed("its file is damaged or cut short") from None
    return data_url(small)


def media_type(data: bytes) -> str:
    """Empty unless `data` begins as an image does."""
    pi_heif.register_heif_opener()
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            return "image/jpeg" if image.format == "MPO" else image.get_format_mimetype() or ""
    except Image.DecompressionBombError:
        raise _too_many_pixels() from None
    except Exception:
        return ""


def tiles(url: bytes, count: int, pixels: int) -> list[str]:
    """An image of `from_file`, cut along its length into `count` of at most `pixels` each."""
    with Image.open(io.BytesIO(base64.b64decode(url[len(PREFIX) :])), formats=["JPEG"]) as image:
        length = max(image.size)
        step = length * (1 - OVERLAP) / (count - (count - 1) * OVERLAP)
        urls = []
        for number in range(count):
            start, end = int(number * step), min(length, round((number + 1 / (1 - OVERLAP)) * step))
            tall = image.height == length
            tile = image.crop(
                (0, start, image.width, end) if tall else (start, 0, end, image.height)
            )
            urls.append(data_url(tile.resize(fitted(*tile.size, pixels), Image.Resampling.LANCZOS)))
        return urls


def data_url(image: Image.Image) -> str:
    output = io.BytesIO()
    # Full colour resolution keeps the text of a screenshot legible.
    _flatten(image).save(output, "JPEG", quality=90, subsampling=0)
    return PREFIX + base64.b64encode(output.getvalue()).decode()


def _too_many_pixels() -> JobTooLarge:
    return JobTooLarge(f"it has more than {MAX_IMAGE_PIXELS // 10**6} megapixels")


def _shrink(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise _too_many_pixels()
    if image.format in ("JPEG", "MPO"):
        # Decodes at a half, a quarter or an eighth of the size.
        image.draft(None, kept_size(*image.size))
    image.load()
    # Damaged metadata is no reason to refuse good pixels.
    with contextlib.suppress(Exception):
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    return image.resize(kept_size(*image.size), Image.Resampling.LANCZOS, reducing_gap=2)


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

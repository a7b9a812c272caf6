import base64
import io
import textwrap
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.media.image_decoder import from_base64, from_file
from breeze.orchestrator.media.images import Images
from breeze.orchestrator.media.pictures import MAX_PIXELS, MIN_SIDE, fitted, image_tokens
from tests.fakes.pictures import PIXEL
from tests.fakes.processes import ROOT
from tests.fakes.site import OTHER_HOST, Site, content, endless

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


def flag(size=(128, 64)):
    """Red on the left, blue on the right."""
    image = Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0] // 2, size[1]))
    return image


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def opened(url):
    assert url.startswith("data:image/jpeg;base64,")
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2], validate=True)))


def corners(image):
    """Top left and bottom right."""
    return [*image.getpixel((4, 4)), *image.getpixel((image.width - 4, image.height - 4))]


def near(first, second):
    return pytest.approx([*first, *second], abs=12)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *((format, "RGB") for format in ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")),
        *(("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "P"), ("PNG", "RGBA")),
    ],
)
def test_every_common_format_keeps_its_size_and_colours(format, mode):
    image = opened(from_file(saved(flag().convert(mode), format)))
    assert (image.size, image.mode) == ((128, 64), "RGB")
    assert corners(image) == near(RED, BLUE)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "HEIC"])
def test_a_sideways_photo_comes_upright_and_without_metadata(format):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Phone maker"})
    if format == "HEIC":
        data = (ROOT / "tests/fakes/samples/sideways.heic").read_bytes()
    else:
        data = saved(flag(), format, exif=exif, comment="private")
    image = opened(from_file(data))
    assert image.size == (64, 128)
    assert [*image.getpixel((60, 4)), *image.getpixel((4, 124))] == near(RED, BLUE)
    assert [name for name in image.info if not name.startswith("jfif")] == []


def test_damaged_metadata_is_ignored():
    data = saved(flag(), "WEBP", exif=b"Exif\0\0nonsense")
    assert corners(opened(from_file(data))) == near(RED, BLUE)


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG"])
def test_an_animation_gives_its_first_frame(format):
    data = saved(flag(), format, save_all=True, append_images=[flag().rotate(180)])
    assert corners(opened(from_file(data))) == near(RED, BLUE)


@pytest.mark.parametrize("format", ["PNG", "GIF"])
@pytest.mark.parametrize(("ink", "paper"), [((0, 0, 0), WHITE), (WHITE, (0, 0, 0))])
def test_a_drawing_on_transparency_stays_visible(format, ink, paper):
    image = Image.new("RGBA", (64, 64), (*ink, 0))
    image.paste((*ink, 255), (0, 0, 32, 32))
    assert corners(opened(from_file(saved(image, format)))) == near(ink, paper)


@pytest.mark.parametrize(("mode", "format"), [("I;16", "PNG"), ("I;16B", "TIFF")])
def test_sixteen_bits_are_scaled_and_not_clipped(mode, format):
    image = Image.frombytes(mode, (64, 64), b"\x40\x40" * 2048 + b"\xc0\xc0" * 2048)
    assert corners(opened(from_file(saved(image, format)))) == near([64] * 3, [192] * 3)


@pytest.mark.parametrize(
    ("size", "expected"),
    [((1, 1), (32, 32)), ((9000, 2), (4096, 32)), ((4000, 3000), (1182, 886))],
)
def test_sizes_come_within_what_a_vision_model_takes(size, expected):
    assert opened(from_file(saved(flag(size), "JPEG"))).size == expected


@given(st.integers(1, 70_000), st.integers(1, 70_000))
def test_any_size_is_fitted_within_the_limits(width, height):
    short, long = sorted(max(side, MIN_SIDE) for side in fitted(width, height))
    assert short * long <= MAX_PIXELS
    assert long / short < 200


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: f"data:image/gif;base64,{text}",
        lambda text: f" DATA:;charset=utf-8;BASE64, {text}\n",
        lambda text: "\r\n".join(textwrap.wrap(text, 76)),
        lambda text: text.rstrip("="),
        lambda text: text.replace("+", "-").replace("/", "_"),
        lambda text: f"data:image/png;base64,{quote(text, safe='')}",
    ],
)
def test_every_spelling_of_base64_gives_the_same_image(spell):
    data = saved(flag(), "JPEG")
    data += bytes((1 - len(data)) % 3)
    assert set("+/=") < set(encoded(data))
    assert from_base64(spell(encoded(data)).encode()) == from_file(data)


@pytest.fixture
async def images(fetcher):
    workers = WorkerPool(1)
    yield Images(fetcher, workers)
    await workers.close()


async def test_a_url_gives_the_same_image_as_its_bytes(images, site):
    url = site.serve("/", content(base64.b64decode(PIXEL), "text/plain"))
    first, second = await images.prepare([f" {url.upper()}\n", PIXEL], "")
    assert first == second
    assert corners(opened(first)) == near(RED, RED)


async def test_a_bad_image_is_refused_by_its_number_and_with_the_reason(images, site):
    huge = encoded(saved(Image.new("1", (8001, 8000))))
    async with Site(OTHER_HOST) as private:
        for image, kind, reason in [
            ("", InvalidInput, "empty"),
            ("photo.png", InvalidInput, "not base64"),
            ("图片", InvalidInput, "not base64"),
            (encoded(b"<svg></svg>"), InvalidInput, "not an image"),
            (encoded(saved(flag(), "EPS")), InvalidInput, "not an image"),
            (encoded(saved(flag(), "JPEG")[:-60]), InvalidInput, "cut short"),
            (f"{site.url}/missing", InvalidInput, "404"),
            (private.url, InvalidInput, "could not be fetched"),
            (huge, TooLarge, "64 megapixels"),
            (site.serve("/", endless), TooLarge, "32 MiB"),
        ]:
            with pytest.raises(kind, match=f"Image 2 .*{reason}"):
                await images.prepare([PIXEL, image], "")
    assert private.connections == 0


async def test_nine_images_are_too_many(images):
    assert len(await images.prepare([PIXEL] * 8, "")) == 8
    with pytest.raises(TooLarge, match="at most 8"):
        await images.prepare([PIXEL] * 9, "")


async def shown(images, urls, tokens):
    reply = Reply()
    fitting = await images.fit(urls, tokens, "", reply)
    assert sum(image_tokens(url) for own in fitting for url in own) <= tokens
    return fitting, {warning.code: warning.message for warning in reply.done.warnings}


async def test_photos_shrink_to_fit_and_then_the_oldest_are_left_out(images):
    photos = await images.prepare([encoded(saved(flag((2000, 1500)), "JPEG"))] * 3, "")
    assert await shown(images, photos, 5000) == ([[url] for url in photos], {})
    two, warnings = await shown(images, photos[:2], 2200)
    assert ([opened(url).size for (url,) in two], warnings) == ([(1034, 775)] * 2, {})
    three, warnings = await shown(images, photos, 2200)
    assert three == [[], *two]
    assert "the oldest of the 3 images" in warnings["image_omitted"]


async def test_a_tall_screenshot_comes_in_tiles_that_can_be_read_or_with_a_warning(images):
    urls = await images.prepare([encoded(saved(flag((9000, 1440)).rotate(-90, expand=True)))], "")
    (tiles,), warnings = await shown(images, urls, 16_000)
    sizes = [opened(url).size for url in tiles]
    assert ({width for width, _ in sizes}, warnings) == ({1024}, {})
    assert 6400 < sum(height for _, height in sizes) < 6400 * 1.06
    assert corners(opened(tiles[0])) + corners(opened(tiles[-1])) == near(RED * 2, BLUE * 2)
    (tiles,), warnings = await shown(images, urls, 2200)
    assert (len(tiles), list(warnings)) == (2, ["image_shrunk"])


async def test_an_image_is_passed_on_as_it_is_unless_it_would_harm_the_model(images):
    plain = f"data:image/png;base64,{encoded(saved(flag()))}"
    assert await images.passable(plain, "") == plain
    for data in (saved(flag(), "WEBP"), saved(flag((900, 4000)))):
        image = opened(await images.passable(encoded(data), ""))
        assert image.width * image.height <= MAX_PIXELS

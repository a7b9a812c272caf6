import base64
import io
import math
import random

from PIL import Image

# A red PNG of one pixel, as bare base64.
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)


def noise(size):
    """A BMP of at least `size` bytes, as bare base64."""
    side, file = math.isqrt(size // 3) + 1, io.BytesIO()
    Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side**2)).save(file, "BMP")
    return base64.b64encode(file.getvalue()).decode()

"""Bringing pictures to one size, without distorting them."""

from dataclasses import dataclass
from numbers import Integral

from PIL import Image, ImageOps

GREY = (128, 128, 128)
LONGEST = 8192


@dataclass(frozen=True)
class Frame:
    """A (width, height) in pixels. A picture of another shape gets grey bars (``pad``) or loses its ends (``crop``)."""

    size: tuple[int, int]
    fit: str

    def __post_init__(self) -> None:
        is_pair = isinstance(self.size, tuple | list) and len(self.size) == 2
        if not is_pair or not all(isinstance(side, Integral) and 16 <= side <= LONGEST for side in self.size):
            raise ValueError(f"size is (width, height), each from 16 to {LONGEST} pixels, not {self.size!r}.")
        if self.fit not in ("pad", "crop"):
            raise ValueError(f"fit is 'pad' or 'crop', not {self.fit!r}.")
        object.__setattr__(self, "size", tuple(map(int, self.size)))

    def __call__(self, image: Image.Image) -> Image.Image:
        if self.fit == "crop":
            return ImageOps.fit(image, self.size, Image.Resampling.LANCZOS)
        factor = min(self.size[0] / image.width, self.size[1] / image.height)
        width, height = (max(1, round(factor * side)) for side in image.size)
        framed = Image.new("RGB", self.size, GREY)
        corner = ((framed.width - width) // 2, (framed.height - height) // 2)
        framed.paste(image.resize((width, height), Image.Resampling.LANCZOS), corner)
        return framed

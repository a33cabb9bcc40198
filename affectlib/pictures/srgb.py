"""From decoded pixels to what a person sees: upright, in sRGB, on white."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageCms

# What each EXIF orientation asks for.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def white_level(values: np.ndarray) -> float:
    """The value that means white among floats or wide integers, where a file does not say."""
    if values.dtype.kind != "f":
        return 65535 if values.max() <= 65535 else np.iinfo(values.dtype).max
    bright = float(np.percentile(np.nan_to_num(values), 99))  # highlights may be brighter than white
    for white, brightest in ((1, 8), (255, 280), (65535, 72000)):
        if bright <= brightest:
            return white
    return bright


def eight_bits(values: np.ndarray, white: float) -> np.ndarray:
    scaled = np.nan_to_num(values.clip(0, None) * np.float32(255 / white))
    return (scaled + 0.5).clip(0, 255).astype(np.uint8)


def _shallow_grey(image: Image.Image) -> Image.Image:
    """Scale 16-bit and floating-point grey, which Pillow's conversion would clip to white."""
    values = np.asarray(image)
    grey = Image.fromarray(eight_bits(values, white_level(values)))
    if "transparency" in image.info:
        opaque = values != image.info["transparency"]
        grey.putalpha(Image.fromarray(opaque).convert("L"))
    return grey


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers, too, show a picture whose EXIF they cannot read
        return None


def _without_alpha(image: Image.Image) -> Image.Image:
    """In a mode that a color profile can describe."""
    if image.mode in ("RGB", "L", "CMYK"):
        return image
    if image.mode in ("1", "LA"):
        return image.convert("L")
    if image.has_transparency_data:
        image = image.convert("RGBA")
    return image.convert("RGB")


def _apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if source.profile.profile_description == "sRGB IEC61966-2.1":  # the usual one, with nothing to do
            return image
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    except (OSError, TypeError, ValueError, ImageCms.PyCMSError):
        return image  # viewers, too, ignore a profile that is damaged or made for another color space


def as_seen(image: Image.Image) -> Image.Image:
    """Any Pillow image as upright RGB. `image` is not changed, and is returned itself if there is nothing to do."""
    image.load()
    turn = _turn(image)
    profile = image.info.get("icc_profile")
    if image.mode == "F" or image.mode.startswith("I"):
        image = _shallow_grey(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = _without_alpha(image)
    if profile:
        image = _apply_profile(image, profile)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    if turn is not None:
        image = image.transpose(turn)
        image.info = {}  # or the result would ask to be turned again
    return image

"""From decoded pixels to what a person sees: upright, in sRGB, on white."""

import io
import re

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


def white_level(values: np.ndarray, profile: bytes | None = None) -> float:
    """The value that means white among floats or wide integers, where a file does not say.

    Cameras and scripts store 8, 10 or 12 bits in 16. Taken as 16 bits these would be black, under a sixteenth of white,
    so they get the least depth that holds them. A picture is merely dark if it has a color `profile`, which says what
    its values mean, or if they are 8-bit values that have been stretched to 16.
    """
    if values.dtype.kind != "f":
        brightest = int(values.max())
        if brightest < 4096 and not profile and (values % np.uint16(257)).any():
            return next(white for white in (255, 1023, 4095) if brightest <= white)
        return 65535 if brightest <= 65535 else np.iinfo(values.dtype).max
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
    grey = Image.fromarray(eight_bits(values, white_level(values, image.info.get("icc_profile"))))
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


# HEIC and AVIF files give their colors as codes ("nclx", ITU-T H.273), which are turned into an ICC profile.
D65 = (0.3127, 0.3290)
SRGB_PRIMARIES = (0.640, 0.330, 0.300, 0.600, 0.150, 0.060)
# The x and y of red, green and blue, by code. Other codes are read as sRGB.
PRIMARIES = {
    5: (0.640, 0.330, 0.290, 0.600, 0.150, 0.060),  # PAL
    6: (0.630, 0.340, 0.310, 0.595, 0.155, 0.070),  # NTSC
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020
    11: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # DCI-P3
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3
}
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
PQ = 16
HLG = 18


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Linear light, 1 at white. The white of the HDR curves is that of paper: 203 cd/m² in PQ, 75% in HLG."""
    if transfer in GAMMAS:
        return signal ** GAMMAS[transfer]
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return ratio ** (1 / 0.1593017578125) * 10_000 / 203
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper) / 0.26496256
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def video_profile(image: Image.Image, content: bytes) -> bytes | None:
    """The profile for a HEIC or AVIF file's codes, or None where they mean sRGB.

    The curves of video count as sRGB's, and highlights are clipped.
    """
    if codes := image.info.get("nclx_profile"):
        primaries, transfer = codes["color_primaries"], codes["transfer_characteristics"]
    elif image.format == "AVIF" and (box := re.search(rb"colrnclx\0(.)\0(.)", content[:65536], re.DOTALL)):
        primaries, transfer = ord(box[1]), ord(box[2])  # the first color box, which Pillow does not report
    else:
        return None
    if primaries not in PRIMARIES and transfer not in (*GAMMAS, PQ, HLG):
        return None
    import imagecodecs

    curve = _light(np.linspace(0, 1, 256), transfer).clip(0, 1)
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=D65,
        primaries=PRIMARIES.get(primaries, SRGB_PRIMARIES),
        transferfunction=np.round(curve * 65535).astype(np.uint16),
    )

"""The color information of HEIC and AVIF files ("nclx", ITU-T H.273), as an ICC profile."""

import re

import imagecodecs
import numpy as np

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


def profile(primaries: int, transfer: int) -> bytes | None:
    """None where the codes mean sRGB. The curves of video count as sRGB's, and highlights are clipped."""
    if primaries not in PRIMARIES and transfer not in (*GAMMAS, PQ, HLG):
        return None
    curve = _light(np.linspace(0, 1, 256), transfer).clip(0, 1)
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=D65,
        primaries=PRIMARIES.get(primaries, SRGB_PRIMARIES),
        transferfunction=np.round(curve * 65535).astype(np.uint16),
    )


def avif_profile(content: bytes) -> bytes | None:
    """From the file's first color box, which Pillow does not report."""
    box = re.search(rb"colrnclx\0(.)\0(.)", content[:65536], re.DOTALL)
    return profile(ord(box[1]), ord(box[2])) if box else None

"""What reviewers ask that stimuli be matched on. book/stimuli.md defines each, and book/checks.md tests three."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image
from scipy.fft import dctn

from ..networks.backbone import Backbone
from ..networks.source import Source
from ..pictures.borders import Frame
from .concepts import Presence
from .vocabulary import Vocabulary

VERSION = 1  # raise it when any covariate's values change. Saved models that use them are then refused.
SIDE = 512  # every picture is measured with a longer side of this length
BANDS = (8, 32)  # between low, middle and high, in cycles along the longer side
ENERGIES = ["energy_low", "energy_middle", "energy_high"]
FROM_PIXELS = ["luminance", "contrast", "saturation", *ENERGIES, "complexity"]
COVARIATES = [*FROM_PIXELS, "people", "faces"]

# The built-in phrases that tell of people: the actions but the first list, and the second. Both are model-written.
NOT_PEOPLE = ["animals playing", "an animal resting", "an animal hunting"]
NOT_PEOPLE += ["a launch into the sky", "a race at high speed"]
PEOPLE = ["a man", "a woman", "a child", "an old person", "a group of people", "a hand", "a baby", "surgery"]
PEOPLE += ["a happy child", "a happy family", "friends having fun", "a couple in love", "nudity"]
PEOPLE += ["an attractive woman", "an attractive man", "an erotic scene", "armed soldiers", "a sick person"]
PEOPLE += ["a masked attacker", "a bruised person", "a dead person", "a suffering child", "a homeless person"]
FACE_ENDINGS = (" face", " look", " gaze", " stare")


def _resized(pixels: np.ndarray, side: int) -> np.ndarray:
    factor = side / max(pixels.shape[:2])
    height, width = (max(1, round(factor * length)) for length in pixels.shape[:2])
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LANCZOS4
    return cv2.resize(pixels, (width, height), interpolation=method)


def _energies(levels: np.ndarray) -> np.ndarray:
    """The RMS contrast within each band. A cosine transform, unlike Fourier's, sees no edge at the picture's rim."""
    power = dctn(levels - levels.mean(), norm="ortho") ** 2
    down, across = (np.arange(length) * SIDE / (2 * length) for length in levels.shape)
    band = np.digitize(np.hypot(down[:, None], across), BANDS)
    return np.sqrt(np.bincount(band.ravel(), power.ravel(), len(BANDS) + 1) / levels.size)


def _edge_density(grey: np.ndarray) -> float:
    smooth = cv2.GaussianBlur(_resized(grey, SIDE // 2), (0, 0), 1)
    return float(np.mean(cv2.Canny(smooth, 50, 100) > 0))


@dataclass(frozen=True)
class PixelCovariates(Source):
    """Of the picture as it is or, with a `frame`, as it will be shown."""

    frame: Frame | None = None

    @property
    def signature(self) -> str:
        return f"covariates {VERSION}, in {self.frame}"

    @property
    def min_side(self) -> int:
        return SIDE if self.frame is None else max(self.frame.size)

    def prepare(self, image: Image.Image) -> np.ndarray:
        shown = image if self.frame is None else self.frame(image)
        rgb = _resized(np.asarray(shown), SIDE)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        levels = grey / 255
        saturation = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1].mean() / 255
        values = [levels.mean(), levels.std(), saturation, *_energies(levels), _edge_density(grey)]
        return np.array(values, np.float32)


class Covariates:
    """The pixels' covariates, then the shares of a picture's squared presence that go to people and to faces."""

    def __init__(self, backbone: Backbone, vocabulary: Vocabulary) -> None:
        phrases = vocabulary.phrases("affect")
        human = {*vocabulary.phrases("actions"), *PEOPLE} - set(NOT_PEOPLE)
        self.is_human = np.isin(phrases, list(human))
        self.is_expression = np.isin(phrases, vocabulary.phrases("expressions"))
        self.is_face = np.array([each.endswith(FACE_ENDINGS) and each != "a hidden face" for each in phrases])
        self.presence = Presence(phrases, backbone, vocabulary)
        self.width = backbone.width

    def __call__(self, from_pixels: np.ndarray, from_backbone: np.ndarray) -> np.ndarray:
        shares = self.presence(from_backbone[:, : self.width]) ** 2
        # Animals have expressions too, so those say nothing of people, and a face counts as far as people do.
        people = shares[:, self.is_human].sum(axis=1) / shares[:, ~self.is_expression].sum(axis=1)
        faces = shares[:, self.is_face].sum(axis=1) * people
        return np.column_stack([from_pixels, people, faces])

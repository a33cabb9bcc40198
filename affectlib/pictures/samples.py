"""Freely usable photographs that ship with scikit-image and scikit-learn."""

from importlib.resources import files

import pandas as pd

from ..files import cache_home, replacing

_PHOTOS = {
    "flower": ("sklearn", "datasets/images/flower.jpg"),
    "temple": ("sklearn", "datasets/images/china.jpg"),
    "cat": ("skimage", "data/chelsea.png"),
    "coffee": ("skimage", "data/coffee.png"),
    "astronaut": ("skimage", "data/astronaut.png"),
    "rocket": ("skimage", "data/rocket.jpg"),
    "motorcycle": ("skimage", "data/motorcycle_left.png"),
    "bricks": ("skimage", "data/brick.png"),
}


def sample_photos() -> pd.Series:
    """Paths of eight sample photographs, by name, copied into one folder.

    Examples
    --------
    >>> import affectlib as al
    >>> list(al.sample_photos().index[:3])
    ['flower', 'temple', 'cat']
    """
    folder = cache_home() / "samples"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(
            f"The samples cannot be copied to {folder}. Set AFFECTLIB_CACHE to a folder of yours."
        ) from error
    paths = {}
    for name, (package, resource) in _PHOTOS.items():
        path = folder / f"{name}{resource[-4:]}"
        if not path.exists():
            with replacing(path) as scratch:
                scratch.write_bytes(files(package).joinpath(resource).read_bytes())
        paths[name] = str(path)
    return pd.Series(paths, name="path")

"""The image half and the text half of a SigLIP 2 checkpoint, each downloaded when it is first needed.

The hub has both in one file, of which the image half is a quarter. A half is a range of that file's bytes under
a new header, which makes it a safetensors file of its own.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..features.progress import progress_bar
from ..files import Cache
from . import hub
from .hub import BASE_NAME, LARGE_NAME

IMAGE = "vision_model"
TEXT = "text_model"
# The SHA-256 of each half's file, at the pinned revisions. Any other model is downloaded whole.
DIGESTS = {
    (BASE_NAME, IMAGE): "fd50e27040d400ab07dec33a7c20ca79473a86bd7c6a2816774bd90120838c25",
    (BASE_NAME, TEXT): "ca4408160ff120ed2babca7f782df191512c68649896c12966bc99044399e297",
    (LARGE_NAME, IMAGE): "05b6446b180204bc670217afa50a5d16d11498de6f0a7dfbefe2d5c4e610936e",
    (LARGE_NAME, TEXT): "6eb1e9fb10344e585778434b5223fbb88e2ed176e560440045f472892fcab16e",
}
HEADER_BYTES = 2**17  # which hold the header of either model


class NoRanges(Exception):
    """A mirror of the hub sends whole files only."""


def _copy_range(url: str, start: int, stop: int, write: Callable[[bytes], object]) -> None:
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers

    headers = build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
        response.raise_for_status()
        if response.status_code != 206:
            raise NoRanges
        for chunk in response.iter_bytes():
            write(chunk)


def layout(beginning: bytes, half: str) -> tuple[bytes, int, int]:
    """From the first bytes of the whole file: the half's own header, and the range that holds its tensors."""
    header_end = 8 + int.from_bytes(beginning[:8], "little")
    entries = json.loads(beginning[8:header_end])
    tensors = {name: entry for name, entry in entries.items() if name.startswith(f"{half}.")}
    offsets = [offset for entry in tensors.values() for offset in entry["data_offsets"]]
    for entry in tensors.values():
        entry["data_offsets"] = [offset - min(offsets) for offset in entry["data_offsets"]]
    text = json.dumps(tensors, sort_keys=True).encode()
    text += b" " * (-len(text) % 8)  # so that the tensors are aligned
    return len(text).to_bytes(8, "little") + text, header_end + min(offsets), header_end + max(offsets)


def _complete(file: BinaryIO, url: str, half: str) -> None:
    """Append whatever `file` lacks. A broken connection is taken up again, as long as each brings something."""
    beginning = bytearray()
    _copy_range(url, 0, HEADER_BYTES, beginning.extend)
    header, start, stop = layout(bytes(beginning), half)
    file.write(header[file.tell() :])
    size = len(header) + stop - start
    title = f"Downloading the {'image' if half == IMAGE else 'text'} half of SigLIP 2"
    with progress_bar(size, True, desc=title, initial=file.tell(), unit="B", unit_scale=True) as bar:
        while (before := file.tell()) < size:
            try:
                _copy_range(url, stop - (size - before), stop, lambda chunk: bar.update(file.write(chunk)))
            except Exception as error:
                if isinstance(error, OSError) or file.tell() == before:
                    raise
            if file.tell() == before:
                raise ConnectionError("the answer was empty")


def _is_intact(path: Path, digest: str) -> bool:
    """Whether the file has that SHA-256. It is read again only once it has been written to, moved or copied."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return False
    checked = Cache(f"files with the digest {digest}")
    state = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    key = hashlib.sha256(repr(state).encode()).hexdigest()
    if checked.get(key) is None:
        with open(path, "rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                return False
        checked.put(key, np.ones(1))
    return True


def _download(name: str, revision: str, half: str, path: Path) -> None:
    part = path.with_suffix(".part")
    with hub.downloading(name, hub.WEIGHTS, revision) as url, open(part, "ab") as file:
        _complete(file, url, half)
    if not _is_intact(part, DIGESTS[name, half]):
        part.unlink()
        raise hub.ModelUnavailable(
            f"The download of {name} had a wrong checksum, and was deleted. Try again."
        )
    part.replace(path)


def fetch_half(name: str, revision: str, half: str) -> list[Path]:
    """Files that hold the tensors of `half`, and perhaps others. A whole model that is cached is used as it is."""
    from filelock import FileLock
    from huggingface_hub import constants

    is_known = (name, half) in DIGESTS and revision == hub.PINNED[name]
    if not is_known or hub.cached(name, hub.WEIGHTS, revision):
        return hub.fetch_weights(name, revision)
    path = Path(constants.HF_ASSETS_CACHE, "affectlib", revision, f"{half}.safetensors").expanduser()
    if _is_intact(path, DIGESTS[name, half]):
        return [path]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_intact(path, DIGESTS[name, half]):  # another process may have held the lock for that
                _download(name, revision, half, path)
    except OSError as error:
        if isinstance(error.__cause__, NoRanges):
            return hub.fetch_weights(name, revision)
        damage = f"{path} is damaged, and is not used. " if path.exists() else ""
        advice = "" if isinstance(error, hub.ModelUnavailable) else ". HF_HOME sets the folder for networks."
        raise hub.ModelUnavailable(f"{damage}{error}{advice}") from error
    return [path]

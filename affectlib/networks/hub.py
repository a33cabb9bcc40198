"""Model files from the Hugging Face hub, always at one exact revision.

The hub's own client connects, waits and retries. SigLIP 2's weights are one file there, of which scoring needs
the image half, a quarter of the bytes. So each half is downloaded by itself, when it is first needed: a range of
that file under a new header, which makes it a safetensors file of its own.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..files import Cache
from ..parallel import progress_bar

BASE_NAME = "google/siglip2-base-patch16-224"
LARGE_NAME = "google/siglip2-large-patch16-256"
RESNET_NAME = "timm/resnet50.a1_in1k"
DINO_NAME = "facebook/dinov2-small"
# The revisions that the project's figures were measured with. A model that is not listed takes the hub's latest.
PINNED = {
    BASE_NAME: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    LARGE_NAME: "787800c8990e6f058423089178e718139608408c",
    RESNET_NAME: "767268603ca0cb0bfe326fa87277f19c419566ef",
    DINO_NAME: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"  # of a model in several files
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

# What `affectlib fetch` calls each model, and its files and halves.
SIGLIP_PARTS = ["config.json", "tokenizer.json", "tokenizer_config.json", IMAGE, TEXT]
FETCHED = {
    "base": (BASE_NAME, SIGLIP_PARTS),
    "resnet": (RESNET_NAME, ["config.json", WEIGHTS]),
    "dinov2": (DINO_NAME, ["config.json", "preprocessor_config.json", WEIGHTS]),
    "large": (LARGE_NAME, SIGLIP_PARTS),
}


class ModelUnavailable(OSError):
    """A network is neither on this machine nor to be downloaded. The message has the cause, and a remedy.

    Examples
    --------
    >>> import affectlib as al
    >>> try:
    ...     scores = al.score("photos")
    ... except al.ModelUnavailable as error:
    ...     print("Connect once, and run `affectlib fetch base`:", error)
    """


class _NoRanges(Exception):
    """A mirror of the hub sends whole files only."""


def _remedy(repository: str, revision: str | None) -> str:
    for short_name, (name, _) in FETCHED.items():
        if (name, PINNED[name]) == (repository, revision):
            return f"To try again, run: affectlib fetch {short_name}"
    option = f" --revision {revision}" if revision else ""
    return (
        "Check the name, and that it is an image model with safetensors weights. "
        f"To try again, run: hf download {repository}{option}"
    )


@contextmanager
def _downloading(repository: str, filename: str, revision: str | None) -> Iterator[str]:
    """Yields the address of a file. A failure inside becomes a message with its cause and what to do."""
    from huggingface_hub import constants, errors, hf_hub_url
    from huggingface_hub.utils import http_backoff

    url = hf_hub_url(repository, filename, revision=revision)
    try:
        # A download would try for over twenty seconds where there is no network. Any answer passes here.
        patience = constants.HF_HUB_ETAG_TIMEOUT  # which may be years, for a mirror that is slow to answer
        timeout = (min(patience, 60), patience)  # to connect, and to read
        http_backoff(
            "HEAD", url, max_retries=2, retry_on_status_codes=(), follow_redirects=False, timeout=timeout
        )
        yield url
    except Exception as error:  # the hub's errors and its HTTP client's share no other base class
        is_wrapped = isinstance(error, errors.LocalEntryNotFoundError)
        cause = error.__cause__ if is_wrapped else error
        folder = " HF_HUB_CACHE sets the folder for networks." if getattr(cause, "errno", None) else ""
        raise ModelUnavailable(
            f"The file {filename} of the model {repository} is not on this machine, and could not be downloaded "
            f"({type(cause).__name__}: {cause}).{folder} {_remedy(repository, revision)}"
        ) from error


def cached(repository: str, filename: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, filename, revision=revision)
    return Path(path) if isinstance(path, str) else None


def fetch(repository: str, filename: str = WEIGHTS, revision: str | None = None) -> Path:
    """The local path of a model's file. A cached file costs no request."""
    from huggingface_hub import hf_hub_download

    revision = revision or PINNED.get(repository)
    if path := cached(repository, filename, revision):
        return path
    with _downloading(repository, filename, revision):
        return Path(hf_hub_download(repository, filename, revision=revision))


def fetch_json(repository: str, filename: str, revision: str) -> dict:
    return json.loads(fetch(repository, filename, revision).read_bytes())


def is_commit(revision: str) -> bool:
    return re.fullmatch("[0-9a-f]{40}", revision) is not None


def commit(repository: str, revision: str | None = None) -> str:
    """The commit that `revision` stands for. Without one: the pinned, else the cached, else the latest."""
    revision = revision or PINNED.get(repository, "main")
    if is_commit(revision):
        return revision
    return fetch(repository, "config.json", revision).parent.name


def fetch_weights(repository: str, revision: str) -> list[Path]:
    """The safetensors file of a model, or its shards. Pickled weights are never fetched."""
    from huggingface_hub.errors import RemoteEntryNotFoundError

    if not cached(repository, INDEX, revision):
        try:
            return [fetch(repository, WEIGHTS, revision)]
        except ModelUnavailable as error:
            if not isinstance(error.__cause__, RemoteEntryNotFoundError):
                raise
    index = fetch_json(repository, INDEX, revision)
    shards = sorted(set(index["weight_map"].values()))
    if not all(re.fullmatch(r"[\w.-]+\.safetensors", shard) for shard in shards):
        raise ValueError(f"The weights of {repository} are not safetensors files.")
    return [fetch(repository, shard, revision) for shard in shards]


def _copy_range(url: str, start: int, stop: int, write: Callable[[bytes], object]) -> None:
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff

    headers = build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with http_stream_backoff("GET", url, headers=headers, timeout=timeout) as response:
        hf_raise_for_status(response)
        if response.status_code != 206:
            raise _NoRanges
        for chunk in response.iter_bytes():
            write(chunk)


def half_layout(beginning: bytes, half: str) -> tuple[bytes, int, int]:
    """From the first bytes of the whole file: the half's own header, and the range that holds its tensors."""
    header_end = 8 + int.from_bytes(beginning[:8], "little")
    entries = json.loads(beginning[8:header_end])
    tensors = {name: entry for name, entry in entries.items() if name.startswith(f"{half}.")}
    offsets = [offset for entry in tensors.values() for offset in entry["data_offsets"]]
    for entry in tensors.values():
        entry["data_offsets"] = [offset - min(offsets) for offset in entry["data_offsets"]]
    text = json.dumps(tensors, sort_keys=True).encode()
    text += b" " * (-len(text) % 8)  # so that the tensors are aligned
    header = len(text).to_bytes(8, "little") + text
    return header, header_end + min(offsets), header_end + max(offsets)


def _complete(file: BinaryIO, url: str, half: str) -> None:
    """Append whatever `file` lacks. An answer that breaks off is taken up again, as long as each brings something."""
    beginning = bytearray()
    _copy_range(url, 0, HEADER_BYTES, beginning.extend)
    header, start, stop = half_layout(bytes(beginning), half)
    file.write(header[file.tell() :])
    size = len(header) + stop - start
    title = f"Downloading the {'image' if half == IMAGE else 'text'} half of SigLIP 2"
    with progress_bar(size, True, desc=title, initial=file.tell(), unit="B", unit_scale=True) as bar:
        while (before := file.tell()) < size:
            try:
                _copy_range(url, stop - (size - before), stop, lambda chunk: bar.update(file.write(chunk)))
            except Exception:
                if file.tell() == before:
                    raise
            if file.tell() == before:
                raise ConnectionError("the answer was empty")


def _is_intact(path: Path, digest: str) -> bool:
    """Whether the file has that SHA-256. It is read again only once it has been written to, moved or copied."""
    try:
        status = path.stat()
    except OSError:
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


def _download_half(url: str, half: str, path: Path, digest: str) -> None:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if _is_intact(path, digest):  # another process held the lock for that
            return
        part = path.with_suffix(".part")
        with open(part, "ab") as file:
            _complete(file, url, half)
        part.replace(path)
        if not _is_intact(path, digest):
            path.unlink()
            raise ValueError("it had a wrong checksum, and was deleted")


def fetch_half(repository: str, revision: str, half: str) -> list[Path]:
    """Files that hold the tensors of `half`, and perhaps others. A whole model that is cached is used as it is."""
    from huggingface_hub import constants

    digest = DIGESTS.get((repository, half))
    if digest is None or revision != PINNED[repository] or cached(repository, WEIGHTS, revision):
        return fetch_weights(repository, revision)
    filename = f"{half}.safetensors"
    folder = f"models--{repository.replace('/', '--')}"
    path = Path(constants.HF_HUB_CACHE, folder, "snapshots", revision, filename)  # where `hf cache` sees it
    from_release_2 = Path(constants.HF_ASSETS_CACHE, "affectlib", revision, filename)
    for place in (path, from_release_2):
        if _is_intact(place, digest):
            return [place]
    try:
        with _downloading(repository, WEIGHTS, revision) as url:
            _download_half(url, half, path, digest)
    except ModelUnavailable as error:
        if isinstance(error.__cause__, _NoRanges):
            return fetch_weights(repository, revision)
        if path.exists():
            raise ModelUnavailable(f"{path} is damaged, and is not used. {error}") from error
        raise
    return [path]


def fetch_models(short_names: Sequence[str]) -> Iterator[str]:
    """Fetch all that these models, or all, may later need. Yields each one's repository once it is here."""
    if unknown := [name for name in short_names if name not in FETCHED]:
        raise ValueError(f"There is no model {unknown[0]!r}. Choose from: {', '.join(FETCHED)}.")
    for short_name in short_names or FETCHED:
        repository, parts = FETCHED[short_name]
        for part in parts:
            if part in (IMAGE, TEXT):
                fetch_half(repository, PINNED[repository], part)
            else:
                fetch(repository, part)
        yield repository

"""Model files from the Hugging Face hub, always at one exact revision."""

import errno
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..features.connection import check_connection

BASE_NAME = "google/siglip2-base-patch16-224"
LARGE_NAME = "google/siglip2-large-patch16-256"
# The revisions that the project's figures were measured with. A model that is not listed takes the hub's latest.
PINNED = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    BASE_NAME: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    LARGE_NAME: "787800c8990e6f058423089178e718139608408c",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}
SHORT_NAMES = {  # for `affectlib fetch`
    BASE_NAME: "base",
    LARGE_NAME: "large",
    "facebook/dinov2-small": "dinov2",
    "timm/resnet50.a1_in1k": "resnet",
}
WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"  # of a model in several files


class ModelUnavailable(OSError):
    """A model is neither cached nor to be downloaded."""


class HubUnreachable(ModelUnavailable):
    """There is no network, or the hub is switched off."""


def cached(repository: str, filename: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, filename, revision=revision)
    return Path(path) if isinstance(path, str) else None


@contextmanager
def downloading(repository: str, filename: str, revision: str | None) -> Iterator[str]:
    """Yields the address of a file. A failure inside becomes a message that says what to do."""
    from huggingface_hub import hf_hub_url

    option = f" --revision {revision}" if revision else ""
    is_ours = repository in SHORT_NAMES and revision == PINNED[repository]
    remedy = f"affectlib fetch {SHORT_NAMES[repository]}" if is_ours else f"hf download {repository}{option}"
    lacking = f"The file {filename} of the model {repository} is not on this machine"
    url = hf_hub_url(repository, filename, revision=revision)
    try:
        check_connection(url)
    except Exception as error:  # the hub's errors and its HTTP client's share no other base class
        raise HubUnreachable(
            f"{lacking}, and the hub cannot be reached ({type(error).__name__}). With a network, run: {remedy}"
        ) from error
    try:
        yield url
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        advice = "" if is_ours else " Check the name, and that it is an image model with safetensors weights."
        raise ModelUnavailable(
            f"{lacking} and could not be downloaded ({type(error).__name__}).{advice} To try again, run: {remedy}"
        ) from error


def fetch(repository: str, filename: str = WEIGHTS, revision: str | None = None) -> Path:
    """The local path of a model's file. A cached file costs no request."""
    revision = revision or PINNED.get(repository)
    if path := cached(repository, filename, revision):
        return path

    from huggingface_hub import hf_hub_download

    with downloading(repository, filename, revision):
        return Path(hf_hub_download(repository, filename, revision=revision))


def fetch_json(repository: str, filename: str, revision: str) -> dict:
    return json.loads(fetch(repository, filename, revision).read_text("utf-8"))


def fetch_weights(repository: str, revision: str) -> list[Path]:
    """The safetensors file of a model, or its shards. Pickled weights are never fetched."""
    try:
        return [fetch(repository, WEIGHTS, revision)]
    except ModelUnavailable as unavailable:
        if isinstance(unavailable, HubUnreachable) and not cached(repository, INDEX, revision):
            raise
        try:
            index = fetch_json(repository, INDEX, revision)
        except ModelUnavailable:
            raise unavailable from unavailable.__cause__
    shards = sorted(set(index["weight_map"].values()))
    if not all(re.fullmatch(r"[\w.-]+\.safetensors", shard) for shard in shards):
        raise ValueError(f"The weights of {repository} are not safetensors files.")
    return [fetch(repository, shard, revision) for shard in shards]


def is_commit(revision: str) -> bool:
    return re.fullmatch("[0-9a-f]{40}", revision) is not None


def commit(repository: str, revision: str | None = None) -> str:
    """The commit that `revision` stands for. Without one: the pinned, else the cached, else the latest."""
    revision = revision or PINNED.get(repository, "main")
    if is_commit(revision):
        return revision
    return fetch(repository, "config.json", revision).parent.name

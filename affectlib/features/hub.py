"""Model files from the Hugging Face hub, always at one exact revision."""

import json
import re
from pathlib import Path

# The revisions that the project's figures were measured with. A model that is not listed takes the hub's latest.
PINNED = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/siglip2-large-patch16-256": "787800c8990e6f058423089178e718139608408c",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}
WEIGHTS = "model.safetensors"


class ModelUnavailable(OSError):
    """A model is neither cached nor to be downloaded."""


def fetch(repository: str, filename: str = WEIGHTS, revision: str | None = None) -> Path:
    """The local path of a model's file. A cached file costs no request, so everything works offline."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = revision or PINNED.get(repository)
    cached = try_to_load_from_cache(repository, filename, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, filename, revision=revision))
    except Exception as error:  # the hub's errors and its HTTP client's share no other base class
        option = f" --revision {revision}" if revision else ""
        raise ModelUnavailable(
            f"The file {filename} of the model {repository} is not on this machine and could not be "
            f"downloaded ({type(error).__name__}). Check the name, and that it is an image model with "
            f"safetensors weights. With a network, run: hf download {repository}{option}"
        ) from error


def fetch_json(repository: str, filename: str, revision: str) -> dict:
    return json.loads(fetch(repository, filename, revision).read_text("utf-8"))


def fetch_weights(repository: str, revision: str) -> list[Path]:
    """The safetensors file of a model, or its shards. Pickled weights are never fetched."""
    try:
        return [fetch(repository, WEIGHTS, revision)]
    except ModelUnavailable as unavailable:
        try:
            index = fetch_json(repository, f"{WEIGHTS}.index.json", revision)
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

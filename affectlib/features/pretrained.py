"""Loading with transformers: from fetched files only, without chatter, and never with code from the hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..networks import hub

# Entries of a config that make transformers look for code or weights elsewhere.
REDIRECTS = ("transformers_weights", "quantization_config", "configuration_files")


def _redirects(config: dict) -> Iterator[str]:
    for key, value in config.items():
        names_a_kernel = "_implementation" in key and "/" in str(value)
        if names_a_kernel or (key in REDIRECTS and value):
            yield key
        elif isinstance(value, dict):
            yield from _redirects(value)


def _folder(name: str, revision: str, *filenames: str) -> Path:
    if found := list(_redirects(hub.fetch_json(name, "config.json", revision))):
        raise ValueError(
            f"{name} cannot be a backbone: its config asks for outside code or files ({found[0]})."
        )
    for filename in filenames:
        hub.fetch(name, filename, revision)
    return hub.fetch(name, "config.json", revision).parent


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if had_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _load(loader: Any, folder: Path, **options: Any) -> Any:
    with _quiet():
        return loader.from_pretrained(folder, trust_remote_code=False, local_files_only=True, **options)


def image_processor(name: str, revision: str) -> Any:
    from transformers import AutoImageProcessor

    return _load(AutoImageProcessor, _folder(name, revision, "preprocessor_config.json"))


def tokenizer(name: str, revision: str) -> Any:
    """The tokenizer as its file describes it. AutoTokenizer would build it a second time."""
    from transformers import PreTrainedTokenizerFast

    return _load(PreTrainedTokenizerFast, _folder(name, revision, "tokenizer.json", "tokenizer_config.json"))


def model(name: str, revision: str) -> tuple[Any, bool]:
    """The model without its task's head, in float32, and whether its pooler has trained weights."""
    from transformers import AutoModel

    folder = _folder(name, revision)
    hub.fetch_weights(name, revision)
    loaded, report = _load(AutoModel, folder, use_safetensors=True, dtype="float32", output_loading_info=True)
    missing = sorted(report["missing_keys"])
    if untrained := [key for key in missing if not key.startswith("pooler.")]:
        raise ValueError(f"{name} cannot be a backbone: its file has no weights for {untrained[0]}.")
    return loaded.eval(), not missing

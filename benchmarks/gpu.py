"""The one-command check of the CUDA path: speed, parity with the CPU, odd files, and running out of memory.

With ``--random-weights`` it needs no download: both sides read the same seeded weights from a scratch hub cache.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import affectlib as al
from affectlib.networks import hub

from .photos import make_photos
from .recipes import Transformers
from .timing import cold_cache, report, timed

DINO = "facebook/dinov2-small"
RESNET = "timm/resnet50.a1_in1k"
LEAST_COSINE = 0.999


def _snapshot(cache: Path, repository: str) -> Path:
    """The folder in which the hub's cache would keep a model."""
    home = cache / f"models--{repository.replace('/', '--')}"
    commit = hub.PINNED.get(repository, "0" * 40)
    (home / "refs").mkdir(parents=True)
    (home / "refs" / "main").write_text(commit)
    folder = home / "snapshots" / commit
    folder.mkdir(parents=True)
    return folder


def seed_hub(cache: Path) -> None:
    """Lay out random SigLIP 2, DINOv2 and ResNet-50 weights in a hub cache. Call it before importing the hub."""
    os.environ["HF_HUB_CACHE"] = str(cache)
    import timm
    import torch
    import transformers
    from safetensors.torch import save_file

    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)

    folder = _snapshot(cache, al.SIGLIP.name)
    siglip = transformers.SiglipVisionModel(transformers.SiglipVisionConfig())
    state = {f"vision_model.{k.removeprefix('vision_model.')}": v for k, v in siglip.state_dict().items()}
    save_file(state, folder / hub.WEIGHTS)
    siglip.config.save_pretrained(folder)

    folder = _snapshot(cache, DINO)
    small = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6)
    transformers.Dinov2Model(small).save_pretrained(folder)
    transformers.BitImageProcessor().save_pretrained(folder)

    folder = _snapshot(cache, RESNET)
    resnet = timm.create_model("resnet50.a1_in1k")
    save_file(resnet.state_dict(), folder / hub.WEIGHTS)
    config = {"architecture": "resnet50", "pretrained_cfg": resnet.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))


def _odd_files(folder: Path, path: str) -> list[str]:
    """A rotated, a CMYK and, last, a truncated copy of a JPEG."""
    photo = Image.open(path)
    turned = Image.Exif()
    turned[0x0112] = 6
    photo.rotate(90, expand=True).save(folder / "rotated.jpg", exif=turned)
    photo.convert("CMYK").save(folder / "cmyk.jpg")
    (folder / "cut.jpg").write_bytes(Path(path).read_bytes()[:3000])
    return [str(folder / name) for name in ("rotated.jpg", "cmyk.jpg", "cut.jpg")]


def check_parity(folder: Path, paths: list[str], device: str = "cuda") -> None:
    files = [*paths[:300], *_odd_files(folder, paths[0])]
    blocks: dict[str, str | al.Backbone] = {
        "embedding": "embedding",
        "objects": "objects",
        "dino": al.Backbone(DINO),
        "resnet": al.Backbone(RESNET),
    }
    with cold_cache():
        exact = al.extract(files, blocks, "cpu", precision="float32", on_error=lambda error: None)
        fast = al.extract(files, blocks, device, on_error=lambda error: None)
    if not (exact.iloc[-1].isna().all() and fast.iloc[-1].isna().all()):
        raise SystemExit("A truncated file got features.")
    for name in blocks:
        expected = al.select(exact, name).to_numpy()[:-1]
        found = al.select(fast, name).to_numpy()[:-1]
        lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(found, axis=1)
        cosine = (expected * found).sum(1) / lengths
        print(f"{name}: cosine to the CPU's float32 at least {cosine.min():.6f}")
        if not cosine.min() >= LEAST_COSINE:
            raise SystemExit("The GPU and the CPU disagree.")


def time_extraction(name: str, paths: list[str], usual_batch_size: int) -> None:
    workers = min(os.cpu_count() or 1, 16)
    hub.fetch(al.SIGLIP.name, "config.json")
    usual = Transformers(hub.fetch(al.SIGLIP.name).parent, "float16", "cuda", usual_batch_size, workers)
    usual(paths[:128])
    theirs, _ = timed(usual, paths)
    with cold_cache():
        ours, _ = timed(al.extract, paths, "embedding", "cuda")
    report(
        f"Embedding, {name}",
        "float16 DataLoader",
        theirs,
        ours,
        f"{len(paths) / ours:,.0f} pictures a second",
    )


def check_back_off(paths: list[str]) -> None:
    import torch

    torch.cuda.empty_cache()
    limit = torch.cuda.memory_reserved() + 300e6
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.get_device_properties(0).total_memory)
    with cold_cache():
        rows = len(al.extract(paths[:512], "embedding", "cuda").dropna())
    print(f"With 300 MB to spare: {rows} of 512 rows, after {torch.cuda.memory_stats()['num_ooms']} retries")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random-weights", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        if parser.parse_args().random_weights:
            seed_hub(Path(scratch, "hub"))
            os.environ["AFFECTLIB_CACHE"] = scratch  # random features must not pass for real ones
        import torch

        if not torch.cuda.is_available():
            raise SystemExit("This machine has no CUDA device.")
        print(f"{torch.cuda.get_device_name()}, {os.cpu_count()} CPU cores, torch {torch.__version__}")
        web = make_photos(Path(scratch, "web"), 40_000, (500, 375))
        phone = make_photos(Path(scratch, "phone"), 1_000, (4000, 3000))
        check_parity(Path(scratch), web)
        with cold_cache():  # the parity check may have pushed SigLIP out of the networks that stay loaded
            al.extract(web[:256], "embedding", "cuda")
        time_extraction("40,000 web pictures", web, 64)
        time_extraction("2,000 web pictures", web[:2000], 64)
        time_extraction("1,000 photos of 12 megapixels", phone, 16)
        check_back_off(web)


if __name__ == "__main__":
    main()

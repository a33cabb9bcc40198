"""The one-command check of the CUDA path: speed, parity with the CPU, odd files, and running out of memory.

With ``--random-weights`` it needs no download: both sides read the same seeded weights from a scratch hub cache.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import affectlib as al

from .timing import cold_cache, report, timed


def seed_hub(folder: Path) -> None:
    """Lay out random SigLIP 2 and ResNet-50 weights as the hub's cache would. Call it before importing the hub."""
    os.environ["HF_HUB_CACHE"] = str(folder)
    import timm
    import torch
    from safetensors.torch import save_file
    from transformers import SiglipVisionConfig, SiglipVisionModel

    torch.manual_seed(0)
    config = SiglipVisionConfig()
    tower = {
        "vision_model." + k.removeprefix("vision_model."): v
        for k, v in SiglipVisionModel(config).state_dict().items()
    }
    for name, state in (
        (al.SIGLIP.name, tower),
        ("timm/resnet50.a1_in1k", timm.create_model("resnet50").state_dict()),
    ):
        home = folder / f"models--{name.replace('/', '--')}"
        for part in ("refs", "snapshots/random"):
            (home / part).mkdir(parents=True)
        (home / "refs/main").write_text("random")
        save_file(state, home / "snapshots/random/model.safetensors")
        config.save_pretrained(home / "snapshots/random")


def check_parity(folder: Path, paths: list[str]) -> None:
    photo, turned = Image.open(paths[0]), Image.Exif()
    turned[0x0112] = 6
    photo.rotate(90, expand=True).save(folder / "rotated.jpg", exif=turned)
    photo.convert("CMYK").save(folder / "cmyk.jpg")
    (folder / "cut.jpg").write_bytes(Path(paths[0]).read_bytes()[:3000])
    files = [*paths[:300], *(str(folder / name) for name in ("rotated.jpg", "cmyk.jpg", "cut.jpg"))]
    for block in ("embedding", "objects"):
        with cold_cache():
            cpu, gpu = (
                al.extract(files, block, device, precision=precision, on_error=lambda error: None).to_numpy()
                for device, precision in (("cpu", "float32"), ("cuda", "auto"))
            )
        cosine = (cpu * gpu).sum(1) / np.linalg.norm(cpu, axis=1) / np.linalg.norm(gpu, axis=1)
        print(f"{block}: cosine to the CPU's float32 at least {cosine[:-1].min():.6f}")
        if not (cosine[:-1].min() >= 0.999 and np.isnan(cpu[-1]).all() and np.isnan(gpu[-1]).all()):
            raise SystemExit("The GPU and the CPU disagree.")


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
        import torch

        from .recipes import Usual, make_photos

        if not torch.cuda.is_available():
            raise SystemExit("This machine has no CUDA device.")
        print(f"{torch.cuda.get_device_name()}, {os.cpu_count()} CPU cores, torch {torch.__version__}")
        web = make_photos(Path(scratch, "web"), 40_000, (500, 375))
        phone = make_photos(Path(scratch, "phone"), 1_000, (4000, 3000))
        check_parity(Path(scratch), web)
        for name, paths in (
            ("40,000 web pictures", web),
            ("2,000 web pictures", web[:2000]),
            ("1,000 photos of 12 megapixels", phone),
        ):
            usual = Usual("cuda", 16 if paths is phone else 64, min(os.cpu_count() or 1, 16))
            usual(web[:128])
            theirs, _ = timed(usual, paths)
            with cold_cache():
                ours, _ = timed(al.extract, paths, "embedding", "cuda")
            report(
                f"Embedding, {name}",
                "float32 DataLoader",
                theirs,
                ours,
                f"{len(paths) / ours:,.0f} pictures a second",
            )
        check_back_off(web)


if __name__ == "__main__":
    main()

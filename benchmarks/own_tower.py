"""Whether tower.py earns its place: against transformers' SigLIP model with the same eight-bit layers."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

import affectlib as al
from affectlib.features import hub
from affectlib.features.int8 import Int8Linear
from affectlib.features.runtime import Runner, Standardizing
from affectlib.features.siglip import SiglipEncoder

from .timing import launch, report, timed

PEER = "transformers with Int8Linear"
REPEATS = 3
SWAPPED = (
    "import sys; from benchmarks.own_tower import SiglipEncoder, load_theirs; SiglipEncoder.load = load_theirs;"
    "from affectlib.__main__ import main; sys.exit(main(sys.argv[1:]))"
)


class Theirs(torch.nn.Module):
    """What `Tower` gives, from transformers' own modules."""

    def __init__(self) -> None:
        from transformers import SiglipVisionModel

        super().__init__()
        hub.fetch(al.SIGLIP.name, "config.json")
        self.model: Any = SiglipVisionModel.from_pretrained(hub.fetch(al.SIGLIP.name).parent)
        self.model.requires_grad_(False)
        layer: Any
        for layer in self.model.encoder.layers:
            for name in ("q_proj", "k_proj", "v_proj"):
                setattr(layer.self_attn, name, Int8Linear(getattr(layer.self_attn, name)))
            layer.self_attn.out_proj = Int8Linear(layer.self_attn.out_proj, span=1)
            layer.mlp.fc1 = Int8Linear(layer.mlp.fc1)
            layer.mlp.fc2 = Int8Linear(layer.mlp.fc2)
            layer.mlp.activation_fn = torch.nn.GELU()

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        output = self.model(pixels, output_hidden_states=True)
        patches = [output.hidden_states[layer] for layer in al.SIGLIP.layers]
        means = [torch.nn.functional.layer_norm(each, [al.SIGLIP.width]).mean(1) for each in patches]
        vectors = torch.stack([output.pooler_output, *means], 1)
        return torch.nn.functional.normalize(vectors, dim=-1).flatten(1)


def load_theirs(encoder: SiglipEncoder, device: torch.device, arithmetic: str) -> Runner:
    return Runner(Standardizing(Theirs(), encoder.mean, encoder.std), device, arithmetic)


def time_networks() -> None:
    ours = al.SIGLIP.plan("cpu", "auto").run
    theirs = Runner(Standardizing(Theirs(), [0.5] * 3, [0.5] * 3), torch.device("cpu"), "int8")
    batches = np.random.default_rng(0).integers(0, 256, (8, 4, 224, 224, 3), np.uint8)
    cosines = (ours(batches[0]) * theirs(batches[0])).sum(1) / 3
    seconds: dict[Any, list[float]] = {theirs: [], ours: []}
    for batch in [*batches] * REPEATS:
        for run, times in seconds.items():
            times.append(timed(run, batch)[0])
    their_median, our_median = (float(np.median(times)) for times in seconds.values())
    report("SigLIP 2, a batch of 4", PEER, their_median, our_median, f"cosine {cosines.min():.4f}")


def time_launches() -> None:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["score", al.sample_photos()["cat"], "--device", "cpu", "-o", str(Path(folder, "s.csv"))]
        theirs = []
        ours = []
        for _ in range(REPEATS):
            theirs.append(launch("-c", SWAPPED, *arguments))
            ours.append(launch("-m", "affectlib", *arguments))
    report("`affectlib score`, one picture, from launch to exit", PEER, min(theirs), min(ours))


if __name__ == "__main__":
    time_networks()
    time_launches()

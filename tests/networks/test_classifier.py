import io
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from torchvision import transforms

import affectlib as al
from affectlib.networks.classifier import OLD_MAGIC, read_checkpoint


@pytest.fixture(scope="module")
def photos():
    return al.sample_photos()[["cat", "coffee", "rocket"]]


def test_objects_match_timm(photos):
    model = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.inference_mode():
        expected = (
            model(torch.stack([prepare(Image.fromarray(al.read_image(path))) for path in photos]))
            .softmax(1)
            .numpy()
        )
    found = al.extract(photos, "objects", "cpu", precision="float32").to_numpy()
    assert np.minimum(found, expected).sum(1).mean() > 0.85  # timm rounds its crop to whole pixels
    assert found.argmax(1).tolist() == expected.argmax(1).tolist()


def test_imagenets_classes_are_torchvisions():
    published = torchvision.models.ResNet50_Weights.DEFAULT.meta["categories"]
    assert al.Network("resnet50.a1_in1k").labels() == published


def test_places365_checkpoint_loads_strictly(photos, tmp_path, cache):
    torch.manual_seed(0)
    model = torchvision.models.resnet18(num_classes=2).eval()
    file = tmp_path / "places.pth.tar"
    names = tmp_path / "categories.txt"
    names.write_text("/a/apartment_building/outdoor 0\n/b/bar 1\n")
    network = {"places": al.Network("resnet18", "torchvision", file, names)}
    state = {f"module.{key}": value for key, value in model.state_dict().items()}
    torch.save({"epoch": 3, "state_dict": state}, file, _use_new_zipfile_serialization=False)
    X = al.extract(photos, network, "cpu", precision="float32")
    steps = [transforms.Resize((256, 256)), transforms.CenterCrop(224), transforms.ToTensor()]
    prepare = transforms.Compose([*steps, transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])
    expected = (
        model(torch.stack([prepare(Image.fromarray(al.read_image(path))) for path in photos]))
        .softmax(1)
        .detach()
    )
    assert X.columns.tolist() == ["places__apartment building outdoor", "places__bar"]
    np.testing.assert_allclose(X, expected, atol=1e-4)

    del state["module.fc.bias"]
    torch.save({"state_dict": state}, file)
    with pytest.raises(RuntimeError, match="fc.bias"):
        al.extract(photos, network, "cpu", precision="float32")


def test_densenet_with_the_old_key_names(photos, tmp_path, cache):
    torch.manual_seed(0)
    state = torchvision.models.densenet121(num_classes=2).state_dict()
    old = dict(state)
    for name in ("norm1", "conv1", "norm2", "conv2"):
        dotted = f"{name[:4]}.{name[4]}"
        old = {k.replace(name, dotted) if "denselayer" in k else k: v for k, v in old.items()}
    assert "features.denseblock1.denselayer1.norm.1.weight" in old
    torch.save(old, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    found = read_checkpoint(tmp_path / "old.pth")
    assert list(found) == list(state)
    assert all(torch.equal(found[key], state[key]) for key in state)


def test_old_format_keeps_types_and_shared_storages(tmp_path):
    whole = torch.arange(12.0).view(3, 4)
    state = {
        "whole": whole,
        "part": whole[1:, ::2],
        "half": whole.half(),
        "flag": whole > 3,
        "n": torch.tensor(7),
    }
    torch.save({"state_dict": state, "best": None}, tmp_path / "a.pth", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_checkpoint(tmp_path / "a.pth"), state)


def test_checkpoint_as_python_2_wrote_it_from_a_gpu(tmp_path):
    def text(value):
        return b"U" + bytes([len(value)]) + value

    storage = (
        b"(" + text(b"storage") + b"ctorch\nFloatStorage\n" + text(b"94") + text(b"cuda:0") + b"K\x02NtQ"
    )
    tensor = b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"K\x00K\x02\x85K\x01\x85tR"
    file = io.BytesIO()
    for header in (OLD_MAGIC, 1001, {"little_endian": True}):
        pickle.dump(header, file, 2)
    file.write(b"\x80\x02}" + text(b"module.fc.bias") + tensor + b"s.")
    file.write(b"\x80\x02]" + text(b"94") + b"a." + struct.pack("<q2f", 2, 1.5, -2))
    (tmp_path / "a.pth").write_bytes(file.getvalue())
    assert read_checkpoint(tmp_path / "a.pth")["fc.bias"].tolist() == [1.5, -2]


@pytest.mark.parametrize("zipped", [True, False])
def test_checkpoint_runs_nothing(tmp_path, zipped):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"state_dict": Trap()}, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ValueError, match="could run code"):
        read_checkpoint(tmp_path / "a.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("length", [0, 150, -9])
def test_cut_checkpoint_is_refused(tmp_path, zipped, length):
    file = tmp_path / "a.pth"
    torch.save({"a": torch.ones(99)}, file, _use_new_zipfile_serialization=zipped)
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(ValueError, match="cannot be read as a checkpoint"):
        read_checkpoint(file)


def test_a_timm_checkpoint_takes_the_place_of_the_published_weights(photos, tmp_path, cache):
    model = timm.create_model("resnet18.a1_in1k", num_classes=2)
    model.fc.weight.data.zero_()
    model.fc.bias.data = torch.tensor([1.0, 3.0]).log()
    torch.save(model.state_dict(), tmp_path / "mine.pth")
    (tmp_path / "names.txt").write_text("in\nout\n")
    network = al.Network("resnet18.a1_in1k", "timm", tmp_path / "mine.pth", tmp_path / "names.txt")
    np.testing.assert_allclose(
        al.extract(photos, network, precision="float32"), [[0.25, 0.75]] * 3, atol=1e-6
    )

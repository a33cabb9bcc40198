"""Each backbone against its own library: the real ones, and tiny random ones in a hub cache of the test's own."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import transformers
from huggingface_hub import constants, try_to_load_from_cache
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import affectlib as al
from affectlib.networks import device, hub

LARGE = "google/siglip2-large-patch16-256"
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 4}
TINY_VISION = TINY | {"image_size": 32, "patch_size": 16}
SQUARE = {"height": 32, "width": 32}


@pytest.fixture(scope="module")
def photos():
    return al.sample_photos()[["cat", "coffee"]]


@pytest.fixture(scope="module")
def images(photos):
    return [Image.fromarray(al.read_image(path)) for path in photos]


@pytest.fixture
def publish(tmp_path, monkeypatch, cache):
    """Put a model and its processors in an empty hub cache, as the latest commit. Nothing can be downloaded."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    torch.manual_seed(0)

    def save(model, *others, **options):
        home = tmp_path / "hub" / "models--test--tiny"
        commit = hashlib.sha1(f"{tmp_path} {len(list(home.glob('snapshots/*')))}".encode()).hexdigest()
        model.save_pretrained(home / "snapshots" / commit, **options)
        for other in others:
            other.save_pretrained(home / "snapshots" / commit)
        (home / "refs").mkdir(exist_ok=True)
        (home / "refs" / "main").write_text(commit)
        return home / "snapshots" / commit

    return save


def exact(pictures, blocks, **options):
    return al.extract(pictures, blocks, "cpu", precision="float32", **options)


def unit(vectors):
    return torch.nn.functional.normalize(vectors.detach().flatten(1))


def tiny_tokenizer(**options):
    words = sorted({word for phrase in al.vocabulary("affect") for word in phrase.split()})
    numbers = {word: number for number, word in enumerate(["<pad>", "<unk>", *words, "<eos>"])}
    tokenizer = Tokenizer(models.WordLevel(numbers, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A <eos>", special_tokens=[("<eos>", numbers["<eos>"])]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", eos_token="<eos>", **options
    )


def tiny_image_text(family):
    tokenizer = tiny_tokenizer(**({"model_input_names": ["input_ids"]} if family == "siglip" else {}))
    words = {"vocab_size": len(tokenizer), "max_position_embeddings": 16}
    marks = {"eos_token_id": tokenizer.eos_token_id, "bos_token_id": None, "pad_token_id": 0}
    sides = {"text_config": TINY | words | marks, "vision_config": TINY_VISION}
    if family.startswith("siglip"):
        model = transformers.SiglipModel(transformers.SiglipConfig(**sides))
        processor = transformers.SiglipImageProcessorPil(size=SQUARE)
    else:
        model = transformers.CLIPModel(transformers.CLIPConfig(**sides, projection_dim=24))
        processor = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=SQUARE)
    model.logit_scale.data.fill_(3)
    return model.eval(), processor, tokenizer


def tiny_vit():
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**TINY_VISION))
    return model.eval(), transformers.ViTImageProcessor(size=SQUARE)


@pytest.mark.parametrize(("name", "layers"), [(al.SIGLIP.name, (3, 9)), (LARGE, (6, 18))])
def test_siglip_matches_transformers(photos, images, cache, name, layers):
    revision = hub.PINNED[name]
    if name == LARGE and not isinstance(try_to_load_from_cache(name, hub.WEIGHTS, revision=revision), str):
        pytest.skip("SigLIP 2 large is not on this machine")
    backbone = al.Backbone(name)
    phrases = ["A Red Saucer", "whiskers " * 70, "a gun", al.vocabulary("places")[-1]]
    prompts = [f"this is a photo of {phrase.strip().lower()}." for phrase in phrases]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    tokens = tokenizer(prompts, padding="max_length", max_length=64, truncation=True, return_tensors="pt")
    processor = transformers.SiglipImageProcessorPil.from_pretrained(name, revision=revision)
    pixels = processor(images, return_tensors="pt").pixel_values
    model = transformers.SiglipModel.from_pretrained(name, revision=revision)
    with torch.inference_mode():
        expected = model(tokens.input_ids, pixels, output_hidden_states=True)

    X = exact(photos, ["embedding", "early_layer", "late_layer"], backbone=backbone)
    np.testing.assert_allclose(al.select(X, "embedding"), expected.image_embeds, atol=1e-5)
    for block, layer in zip(["early_layer", "late_layer"], layers, strict=True):
        patches = expected.vision_model_output.hidden_states[layer]  # number 0 is the input
        mean = torch.nn.functional.layer_norm(patches, [backbone.width]).mean(1)
        np.testing.assert_allclose(al.select(X, block), backbone.width**0.5 * unit(mean), atol=1e-3)
    np.testing.assert_allclose(
        al.embed_phrases(phrases, backbone, "float32"), expected.text_embeds, atol=3e-4
    )
    assert (al.embed_phrases(phrases, backbone) * expected.text_embeds.numpy()).sum(1).min() > 0.997
    assert backbone.logit_scale == pytest.approx(model.logit_scale.exp().item(), abs=0.01)


def test_dinov2_matches_transformers(photos, images, cache):
    name = "facebook/dinov2-small"
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(images, return_tensors="pt")
    expected = unit(transformers.AutoModel.from_pretrained(name)(**inputs).pooler_output)
    np.testing.assert_allclose(exact(photos, {"dino": al.Backbone(name)}), expected, atol=1e-5)
    fast = al.extract(photos, al.Backbone(name)).to_numpy()
    assert (fast * expected.numpy()).sum(1).min() > 0.995


def test_resnet_matches_timm(photos, images, cache):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expected = unit(model(torch.stack([prepare(image) for image in images])))
    np.testing.assert_allclose(exact(photos, al.Backbone("resnet18.a1_in1k")), expected, atol=1e-5)
    assert al.Backbone("resnet18") == al.Backbone("timm/resnet18.a1_in1k")


@pytest.mark.parametrize("family", ["siglip", "siglip with a mask", "clip"])
def test_an_image_text_model_gives_phrases_the_prior_and_reasons(publish, photos, images, family, tmp_path):
    model, processor, tokenizer = tiny_image_text(family)
    publish(model, processor, tokenizer, max_shard_size="100KB")
    backbone = al.Backbone("test/tiny")
    prompts = [f"this is a photo of {phrase.lower()}." for phrase in al.vocabulary("places")]
    tokens = tokenizer(prompts, padding="max_length", max_length=16, return_tensors="pt")
    with torch.inference_mode():
        expected = model(**tokens, **processor(images, return_tensors="pt"))
    np.testing.assert_allclose(exact(photos, backbone), expected.image_embeds, atol=1e-5)
    np.testing.assert_allclose(
        exact(photos, "places", backbone=backbone), expected.logits_per_image.softmax(1), atol=1e-5
    )

    data = al.load_dataset("simulated")
    scorer = al.Scorer.fit(data, ["a puppy"], backbone=backbone)
    scorer.save(tmp_path / "model.npz")
    publish(*tiny_image_text(family))  # the hub moves on
    assert al.Backbone("test/tiny") != backbone
    scores = al.score(data.paths[:9], tmp_path / "model.npz")
    pd.testing.assert_frame_equal(scores, scorer.score(data.paths[:9]))
    assert "prior" in scorer.ratings.kernels_[0].blocks_ and scores.valence_reasons.str.len().max() > 0


def test_a_new_revision_shares_no_cache_entry_with_the_old(publish, photos):
    results = []
    for _ in range(2):
        publish(*tiny_image_text("siglip"))
        backbone = al.Backbone("test/tiny")
        results.append((exact(photos, backbone), al.embed_phrases(["a puppy"], backbone)))
    for old, new in zip(*results, strict=True):
        assert not np.allclose(old, new, atol=0.01)


def test_a_classifier_gives_its_class_token_and_not_an_untrained_pooler(publish, photos, images):
    model, processor = tiny_vit()
    publish(model, processor)
    expected = unit(model.vit(**processor(images, return_tensors="pt")).last_hidden_state[:, 0])
    np.testing.assert_allclose(exact(photos, al.Backbone("test/tiny")), expected, atol=1e-5)
    for block in ("affect", "prior", "places", "early_layer"):
        with pytest.raises(ValueError, match="reads no text|SigLIP models only"):
            al.extract(photos, block, backbone=al.Backbone("test/tiny"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}, "custom code"),
        ({"attn_implementation": "test/kernel"}, "outside code"),
        ({"transformers_weights": "adapter_model.bin"}, "outside code"),
        ({"num_hidden_layers": 5}, "no weights for"),
    ],
)
def test_a_config_brings_in_no_code_and_no_random_weights(publish, photos, tmp_path, change, message):
    folder = publish(*tiny_vit())
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | change))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ValueError, match=message):
        al.extract(photos, al.Backbone("test/tiny"))
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_not_read(publish, photos):
    model, processor = tiny_vit()
    folder = publish(model, processor)
    (folder / hub.WEIGHTS).unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(
        al.ModelUnavailable, match="model.safetensors of the model test/tiny.*hf download test/tiny"
    ):
        al.extract(photos, al.Backbone("test/tiny"))


def test_a_model_that_masks_at_random_is_refused(publish, photos):
    model = transformers.ViTMAEModel(transformers.ViTMAEConfig(**TINY_VISION | {"patch_size": 4}))
    publish(model, transformers.ViTImageProcessor(size=SQUARE))
    with pytest.raises(ValueError, match="new embedding each time"):
        al.extract(photos, al.Backbone("test/tiny"))


@pytest.mark.parametrize("layers", [(3,), (0, 9), (3, 13)])
def test_layers_that_are_not_there(photos, layers):
    with pytest.raises(ValueError, match="layers names two"):
        al.extract(photos, al.Backbone(al.SIGLIP.name, layers=layers))


def cosines(first, second):
    return (first.to_numpy() * second.to_numpy()).sum(1)


@pytest.mark.parametrize("has_bfloat16", {False, device.has_bfloat16()})
def test_default_features_are_near_exact_ones_and_ignore_their_batch(
    photos, cache, monkeypatch, has_bfloat16
):
    monkeypatch.setattr(device, "has_bfloat16", lambda: has_bfloat16)
    backbone = al.Backbone(al.SIGLIP.name, layers=(1, 2 + has_bfloat16))  # one that is not yet loaded
    together = al.extract(photos, backbone, "cpu")
    assert cosines(together, exact(photos, backbone)).min() > 0.995
    monkeypatch.setenv("AFFECTLIB_CACHE", str(cache / "another"))
    np.testing.assert_allclose(al.extract(photos[1:], backbone, "cpu"), together[1:], atol=1e-6)


def test_a_gpus_half_precision_holds_with_the_real_weights(photos, cache, monkeypatch):
    backbone = al.Backbone(al.SIGLIP.name, layers=(1, 4))
    expected = exact(photos[:1], "embedding")
    monkeypatch.setattr("affectlib.networks.siglip.float_type", lambda device, precision: torch.float16)
    found = exact(photos[:1], backbone)
    assert cosines(found, expected).item() > 0.9999 and not found.equals(expected)


def test_a_tower_refuses_weights_that_do_not_fit_its_config(publish, photos):
    folder = publish(*tiny_image_text("siglip"))
    config = json.loads((folder / "config.json").read_text())
    config["vision_config"]["num_hidden_layers"] = 3
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(RuntimeError, match="Unexpected key"):
        al.extract(photos, al.Backbone("test/tiny"))


def test_built_in_vocabularies_need_no_download(publish):
    names = ["affect", "places", "feelings", "media", "non_photos"]
    assert al.embed_phrases([phrase for name in names for phrase in al.vocabulary(name)]).shape[1] == 768
    assert len(set(al.vocabulary("places"))) == 205
    assert al.norms().index.tolist() == al.vocabulary("affect")


@pytest.mark.parametrize("estimator", ["KernelRegressor", "HybridSVR", "ConceptModel"])
def test_a_model_refuses_the_same_block_from_another_backbone(publish, estimator):
    earlier = publish(*tiny_image_text("siglip"))
    publish(*tiny_image_text("siglip"))
    data = al.load_dataset("simulated")
    few = data.subset(data.paths[:20])
    tiny = al.extract(few, "affect", backbone=al.Backbone("test/tiny"))
    model = getattr(al, estimator)().fit(tiny, few.ratings["valence"])
    exact_rows = exact(few.paths[:3], "affect", backbone=al.Backbone("test/tiny"))
    assert model.predict(exact_rows[1:]).shape == (2,)
    with pytest.raises(ValueError, match=f"'affect' was made by.*{earlier.name}"):
        model.predict(
            al.extract(few.paths[:3], "affect", backbone=al.Backbone("test/tiny", earlier.name))[1:]
        )


def test_a_phrases_value_does_not_depend_on_its_list():
    photos = al.sample_photos()[["cat", "rocket"]]
    X = al.extract(photos, ["affect", {"one": ["a cat"], "two": ["a gun", "a cat", " a cat"]}])
    np.testing.assert_allclose(X[["one__a cat", "two__a cat"]], X[["affect__a cat"] * 2], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(al.select(X, "affect"), axis=1), 1, atol=1e-5)
    assert X["one__a cat"].iloc[0] > 0.3 and X["one__a cat"].iloc[1] == 0


def test_a_pinned_model_does_not_follow_the_hub(publish, monkeypatch):
    first = publish(*tiny_vit())
    publish(*tiny_vit())
    monkeypatch.setitem(hub.PINNED, "test/tiny", first.name)
    assert hub.fetch("test/tiny").parent == first
    assert al.Backbone("test/tiny").revision == first.name
    assert al.Backbone("test/tiny", "main").revision != first.name


def test_a_large_input_is_not_fed_a_reduced_jpeg(publish, tmp_path):
    config = transformers.ViTConfig(**TINY | {"image_size": 512, "patch_size": 128})
    publish(transformers.ViTModel(config), transformers.ViTImageProcessor(size={"height": 512, "width": 512}))
    noise = np.random.default_rng(0).integers(0, 256, (700, 700, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.jpg")
    X = exact([tmp_path / "a.jpg", al.read_image(tmp_path / "a.jpg")], ["lbp", al.Backbone("test/tiny")])
    np.testing.assert_allclose(*al.select(X, "embedding").to_numpy(), atol=1e-5)
    assert not np.allclose(*al.select(X, "lbp").to_numpy())  # which is read from the half-size picture

"""Each Keras encoder against its PyTorch original."""

import json
import re
import shutil

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.images import encoders, loading

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WIDTHS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
TOWER = {**WIDTHS, "intermediate_size": 24, "image_size": 32, "patch_size": 8}
STAGES = {"embedding_size": 4, "hidden_sizes": [4, 8, 12, 16], "depths": [1, 2, 1, 1]}
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TINY = {
    "siglip": ("SiglipVisionModel", TOWER),
    "vit": ("ViTForImageClassification", TOWER),
    # Trained at another size than it is used at, so that its positions are interpolated.
    "dinov2": ("Dinov2Model", {**WIDTHS, "image_size": 392, "patch_size": 56}),
    "basic resnet": ("ResNetModel", {**STAGES, "layer_type": "basic"}),
    "bottleneck resnet": ("ResNetForImageClassification", STAGES),
}


def tiny(name, folder):
    kind, settings = getattr(transformers, TINY[name][0]), TINY[name][1]
    torch.manual_seed(0)
    model = kind(kind.config_class(**settings)).eval()
    # Fresh biases, gains and running statistics are all 0 or 1, and would hide a mix-up.
    for array in model.state_dict().values():
        if array.is_floating_point():
            array += 0.2 * (torch.rand_like(array) - 0.5)
    model.save_pretrained(folder)
    return model


def original(model, pixels):
    """The vector and the grid, by Transformers."""
    kind = model.config.model_type
    mean, deviation = IMAGENET if kind in ("dinov2", "resnet") else (0.5, 0.5)
    images = torch.tensor((pixels / 255 - mean) / deviation).float().permute(0, 3, 1, 2)
    with torch.no_grad():
        output = (model.vision_model if kind == "siglip" else model.base_model)(images)
    states = output.last_hidden_state.numpy()
    if kind == "resnet":
        return output.pooler_output.numpy()[..., 0, 0], states.transpose(0, 2, 3, 1)
    vector, cells = states[:, 0], states[:, 1:]
    if kind.startswith("siglip"):
        vector, cells = output.pooler_output.numpy(), states
    side = round(cells.shape[1] ** 0.5)
    return vector, cells.reshape(len(cells), side, side, -1)


def assert_matches(encoder, model, pixels):
    vector, grid = original(model, pixels)
    ours = encoder.layer(True)(tf.constant(pixels))
    np.testing.assert_allclose(ours["features"], vector, atol=1e-3)
    # Stored grids are rounded to float16, which has 11 bits.
    np.testing.assert_allclose(ours["grid"], grid, atol=1e-3, rtol=2**-11)


def noise(encoder):
    size = encoder.description.image_size
    return np.random.default_rng(0).integers(256, size=(2, size, size, 3), dtype=np.uint8)


def as_timm(arrays):
    """The same ResNet under timm's and torchvision's names."""
    for name, array in arrays.items():
        for pattern, replacement in [
            (r"^(resnet\.)?embedder\.embedder\.", "layer.0."),
            (r"^.*stages\.(\d)\.layers", lambda found: f"layer{int(found[1]) + 1}"),
            (r"layer\.(\d)\.convolution", lambda found: f"conv{int(found[1]) + 1}"),
            (r"layer\.(\d)\.normalization", lambda found: f"bn{int(found[1]) + 1}"),
            ("shortcut.convolution", "downsample.0"),
            ("shortcut.normalization", "downsample.1"),
        ]:
            name = re.sub(pattern, replacement, name)
        yield name, array


@pytest.mark.parametrize("name", TINY)
def test_a_tiny_random_model_matches_pytorch(name, tmp_path):
    model = tiny(name, tmp_path)
    encoder = encoders.find(str(tmp_path), grid=100)
    assert_matches(encoder, model, noise(encoder))


def test_a_resnet_under_timms_names(tmp_path):
    model, path = tiny("bottleneck resnet", tmp_path), tmp_path / "model.safetensors"
    safetensors.numpy.save_file(dict(as_timm(safetensors.numpy.load_file(path))), path)
    (tmp_path / "config.json").write_text('{"architecture": "resnet50"}')
    encoder = encoders.find(str(tmp_path))
    assert_matches(encoder, model, noise(encoder))


def test_the_grid_is_averaged_down_and_moved_weights_are_recognised(tmp_path):
    model = tiny("siglip", tmp_path / "first")
    description = encoders.find(str(tmp_path / "first"), grid=2).description
    assert description.grid == (2, 2, 16)
    shutil.move(tmp_path / "first", tmp_path / "moved")
    encoder = encoders.reopen(description, str(tmp_path / "moved"))
    grid = original(model, noise(encoder))[1].reshape(2, 2, 2, 2, 2, 16).mean((2, 4))
    np.testing.assert_allclose(encoder.traced()(noise(encoder))["grid"], grid, atol=2e-3)
    (tmp_path / "moved/preprocessor_config.json").write_text('{"image_mean": [0, 0, 0]}')
    with pytest.raises(UserError, match="not the siglip weights"):
        encoders.reopen(description, str(tmp_path / "moved"))


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("config.json", '{"model_type": "clip"}', "is a 'clip'"),
        ("config.json", '{"architecture": "resnet50d"}', "is a 'resnet50d'"),
        ("config.json", json.dumps({"model_type": "siglip", "image_size": 48}), "do not fit"),
        ("config.json", '{"model_type": "vit"}', "has no array"),
        ("model.safetensors", "cut short", "is damaged"),
    ],
)
def test_other_models_are_refused(tmp_path, file, text, message):
    tiny("siglip", tmp_path)
    (tmp_path / file).write_text(text)
    with pytest.raises(UserError, match=message):
        encoders.find(str(tmp_path))


@pytest.mark.parametrize("name", ["siglip", "dinov2", "vit", "microsoft/resnet-50"])
def test_the_published_model_matches_pytorch_on_photographs(real_data, name):
    encoder = encoders.find(name, grid=100)
    model = transformers.AutoModel.from_pretrained(encoder.description.weights)
    paths = sorted((real_data / "flickr8k/images").iterdir())[:2]
    assert_matches(encoder, model, loading.load(paths, 224).pixels)

import numpy as np
import pytest
import safetensors.numpy

from tfdegen.errors import UserError
from tfdegen.images import vgg16
from tfdegen.images.vgg16_weights import StoredLayer


@pytest.mark.parametrize("stored", [(128, 3, 2, 2), (128, 12)], ids=["timm", "torchvision"])
def test_a_dense_layer_flattens_as_pytorch_does_whether_loaded_or_streamed(stored, tmp_path):
    generator, path = np.random.default_rng(0), tmp_path / "w.safetensors"
    weight, bias, grid = (
        np.float32(generator.normal(size=shape)) for shape in [(128, 3, 2, 2), 128, (5, 2, 2, 3)]
    )
    safetensors.numpy.save_file({"fc.weight": weight.reshape(stored)}, path)
    expected = np.einsum("nyxc,ocyx->no", grid, weight) + bias
    layer = StoredLayer(path, "fc", (2, 2, 3, 128), bias)
    np.testing.assert_allclose(np.tensordot(grid, layer.read()[0], 3) + bias, expected, atol=1e-5)
    np.testing.assert_allclose(layer.dense(grid)[:, 0, 0], np.maximum(expected, 0), atol=1e-5)


def test_a_file_of_other_weights_is_refused(tmp_path):
    arrays = {"features.0.weight": np.ones((64, 1, 3, 3)), "features.0.bias": np.ones(64)}
    safetensors.numpy.save_file(arrays, tmp_path / "w.safetensors")
    with pytest.raises(UserError, match=r"not hold VGG16's weights: features\.0 has the shape"):
        vgg16.Winograd(tmp_path / "w.safetensors")

"""`lesioned`, against the same arithmetic done by hand in Keras and in PyTorch."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import torch
from torch import nn

from tests import tiny_transformers
from tfdegen.errors import UserError
from tfdegen.lesion import KINDS, Lesion, lesioned, register

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6, 5, 4)).astype(np.float32)
FIRST, SECOND = (RANDOM.normal(size=shape).astype(np.float32) for shape in ((4, 32), (32, 3)))
HIDDEN = X @ FIRST
DROPOUT = Lesion("dropout", 0.5, "hidden", seed=3)


def keras_network():
    layers = [keras.layers.Dense(32, use_bias=False, name="hidden"), keras.layers.Dense(3)]
    model = keras.Sequential([keras.Input([None, 4]), *layers], name="net")
    model.set_weights([FIRST, SECOND, np.zeros(3)])
    return model, lambda x: np.asarray(model(x))


def torch_network():
    model = nn.Sequential()
    model.hidden, model.last = nn.Linear(4, 32, bias=False), nn.Linear(32, 3, bias=False)
    model.load_state_dict(
        {"hidden.weight": torch.tensor(FIRST.T), "last.weight": torch.tensor(SECOND.T)}
    )
    return model, lambda x: model(torch.tensor(x.copy())).detach().numpy()


@pytest.fixture(params=[keras_network, torch_network])
def network(request):
    return request.param()


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_fixed_lesions_are_the_arithmetic_done_by_hand(network):
    model, call = network
    gains = np.where(np.isin(np.arange(32), [1, 7]), 0, 0.75)
    removal = Lesion("removal", site="hid*", units=(1, 7))
    with lesioned(model, Lesion("attenuation", 0.25, "hidden"), removal):
        close(call(X), (HIDDEN * gains) @ SECOND)
    close(call(X), HIDDEN @ SECOND)


@pytest.mark.parametrize(
    ("schedule", "masks"), [("step", 30), ("utterance", 6), ("patient", 1), ("progressive", 1)]
)
def test_dropout_follows_its_schedule_whatever_the_batch(network, schedule, masks):
    model, call = network
    with lesioned(model, Lesion("dropout", 0.5, "hidden", schedule), record="hidden") as seen:
        whole, single, backwards = call(X), call(X[2:3]), call(X[::-1])
    kept = seen["hidden"][0] != 0
    assert 0.3 < kept.mean() < 0.7
    assert len(np.unique(kept.reshape(-1, 32), axis=0)) == masks
    close(whole, (HIDDEN * kept * 2) @ SECOND)
    close(single, whole[2:3])
    close(backwards, whole[::-1])


def test_a_users_kind_draws_the_same_in_both_frameworks():
    register("jitter", lambda values, strength, draws: values + strength * draws.uniform())
    found = []
    try:
        for model, call in (keras_network(), torch_network()):
            with lesioned(model, Lesion("jitter", 2, "hidden"), record="hidden") as seen:
                call(X)
            found.append(seen["hidden"][0] - HIDDEN)
    finally:
        del KINDS["jitter"]
    close(*found)
    assert found[0].mean() == pytest.approx(1, abs=0.1)


def test_weights_are_damaged_and_restored_exactly_after_an_exception(network):
    model, call = network
    before = call(X)
    with lesioned(model, Lesion("pruning", 0.5, "hidden"), record="hidden") as seen:
        call(np.eye(4, dtype=np.float32)[None])
    pruned = seen["hidden"][0][0]
    assert 0.3 < (pruned == 0).mean() < 0.7
    close(pruned, FIRST * (pruned != 0))
    with pytest.raises(KeyError), lesioned(model, Lesion("weight_noise", 1, "*"), DROPOUT):
        raise KeyError(call(X))
    assert (call(X) == before).all()


@pytest.mark.parametrize(
    ("lesion", "message"),
    [
        (Lesion("dropout", 0.1), "no site 'state'"),
        (Lesion("removal", 0.1, "hidden"), "cannot rank"),
        (Lesion("removal", site="hidden", units=(32,)), "units 0 to 31"),
        (Lesion("temperature", 1), "generate"),
    ],
)
def test_a_lesion_that_cannot_act_is_refused(network, lesion, message):
    model, call = network
    with pytest.raises(UserError, match=message), lesioned(model, lesion):
        call(X)


def test_importing_it_loads_no_framework():
    code = "from tfdegen.lesion import lesioned; import sys; "
    code += "assert not {'tensorflow', 'keras', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_keras_predict_is_damaged_though_it_was_compiled_before():
    model, call = keras_network()
    before = model.predict(X, verbose=0)
    with lesioned(model, DROPOUT, record="hidden") as seen:
        damaged = model.predict(X, batch_size=4, verbose=0)
        assert [len(each) for each in seen["hidden"]] == [4, 2]
        close(damaged, call(X))
    assert not np.allclose(damaged, before)
    assert (model.predict(X, verbose=0) == before).all()


@pytest.mark.parametrize("site", ["hidden", "net/hidden", "*/hidden", "outer/net/hidden"])
def test_a_layer_of_a_nested_subclassed_keras_model_is_found(site):
    class Outer(keras.Model):
        def call(self, x):
            return self.inner(x) + 1

    model = Outer(name="outer")
    model.inner = keras_network()[0]
    with lesioned(model, Lesion("attenuation", 0.5, site)):
        close(model(X), HIDDEN @ SECOND / 2 + 1)


def test_keras_padding_on_either_side_changes_nothing():
    tokens = keras.Input([None], dtype="int32")
    embedded = keras.layers.Embedding(9, 8, mask_zero=True, name="embedding")(tokens)
    attended = keras.layers.MultiHeadAttention(4, 2, name="attention")(embedded, embedded)
    model = keras.Model(tokens, keras.layers.GlobalAveragePooling1D()(attended))
    lesions = Lesion("noise", 3, "embedding"), Lesion("dropout", 0.5, "attention:heads")
    with lesioned(model, *lesions):
        alone = model(np.array([[3, 1, 4]]))[0]
        padded = model.predict(np.array([[3, 1, 4, 0, 0], [0, 0, 3, 1, 4]]), verbose=0)
    close(padded, [alone, alone])
    assert not np.allclose(alone, model(np.array([[3, 1, 4]]))[0], atol=1e-3)


def test_removing_a_keras_head_is_zeroing_its_projection():
    given, attention = keras.Input([5, 4]), keras.layers.MultiHeadAttention(3, 2, name="attention")
    model = keras.Model(given, attention(given, given))
    with lesioned(model, Lesion("removal", site="attention:heads", units=(1,))):
        found = model(X)
    kernel = attention.output_dense.kernel
    kernel.assign(kernel * np.array([1, 0, 1], np.float32)[:, None, None])
    close(found, model(X))


@pytest.mark.parametrize("kind", ["gpt2", "smolvlm", "native"])
def test_removing_a_pytorch_head_is_zeroing_its_projection(kind):
    if kind == "native":
        model = nn.TransformerEncoderLayer(16, 4, 8, batch_first=True).eval()
        site, given, columns = "self_attn", torch.randn(2, 3, 16), model.self_attn.out_proj.weight.T
    else:
        model, given = tiny_transformers.make(kind)[0], torch.tensor([[9, 10, 11]])
        site = "transformer.h.1.attn" if kind == "gpt2" else "model.text_model.layers.1.self_attn"
        attention = model.get_submodule(site)
        columns = attention.c_proj.weight if kind == "gpt2" else attention.o_proj.weight.T
    with torch.no_grad():
        with lesioned(model, Lesion("removal", site=f"{site}:heads", units=(2,))):
            found = model(given)[0]
        assert not torch.allclose(found, model(given)[0])
        columns[8:12] = 0
        close(found, model(given)[0])


def test_a_convolutions_channels_can_be_units():
    model, pixels = nn.Sequential(nn.Conv2d(3, 4, 3)), torch.randn(2, 3, 6, 6)
    with torch.no_grad():
        with lesioned(model, Lesion("removal", site="0:channels", units=(1,))):
            found = model(pixels)
        close(found, model(pixels) * torch.tensor([1, 0, 1, 1])[:, None, None])


@pytest.mark.parametrize("packs", [False, True])
def test_a_recurrent_layer_with_steps_first_and_a_tuple(packs):
    class Reader(nn.Module):
        def forward(self, tokens):
            values = self.table(tokens).transpose(0, 1)
            if not packs:
                return self.lstm(values)[0].transpose(0, 1)
            packed = nn.utils.rnn.pack_padded_sequence(values, (tokens > 0).sum(1), False, False)
            return nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], True)[0]

    model = Reader()
    model.table, model.lstm = nn.Embedding(9, 4, padding_idx=0), nn.LSTM(4, 16)
    with torch.no_grad(), lesioned(model, Lesion("dropout", 0.5, "lstm")):
        alone, both = model(torch.tensor([[3, 1]])), model(torch.tensor([[5, 6, 7], [3, 1, 0]]))
    close(both[1, :2], alone[0])
    assert (alone == 0).any()


def test_a_glob_names_whole_blocks_and_a_tied_layer_is_spared():
    model, tokens = tiny_transformers.make("gpt2")[0], torch.tensor([[9, 10, 11]])
    table, keys = model.transformer.wte.weight, set(vars(model))
    original = table.detach().clone()
    with lesioned(model, Lesion("pruning", 1, "lm_head"), record="transformer.h.*") as seen:
        assert not model(tokens).logits.any()
        assert torch.equal(model.transformer.wte.weight, original)
    assert list(seen) == [f"transformer.h.{number}" for number in range(4)]
    assert model.lm_head.weight is table
    assert set(vars(model)) == keys
    assert not any(each._forward_hooks or each._forward_pre_hooks for each in model.modules())


@pytest.mark.parametrize(
    "site", ["h.1", "h.*.mlp", "h.0.attn:heads", "wpe", "lm_head", "transformer"]
)
def test_generate_depends_on_neither_padding_nor_the_cache(site):
    model, prompt = tiny_transformers.make("gpt2")[0], [9, 10, 11]

    def generate(rows, **options):
        tokens = torch.tensor(rows)
        options |= {"max_new_tokens": 8, "min_new_tokens": 8, "attention_mask": tokens > 0}
        found = model.generate(tokens, output_logits=True, return_dict_in_generate=True, **options)
        return torch.stack(found.logits)[:, -1]

    with lesioned(model, Lesion("dropout", 0.3, site), Lesion("temperature", 1)):
        alone = generate([prompt])
        close(generate([prompt], use_cache=False), alone)
        close(generate([[12, 13, 14, 15, 16], [0, 0, *prompt]]), alone)
    assert not torch.allclose(alone, generate([prompt]))


def test_a_forward_pass_ignores_padding_on_the_right():
    model, tokens = tiny_transformers.make("gpt2")[0], torch.tensor([[5, 6, 7, 8], [9, 10, 0, 0]])
    with torch.no_grad(), lesioned(model, Lesion("noise", 1, "h.*"), Lesion("noise", 1, "wpe")):
        padded = model(tokens, attention_mask=(tokens > 0).long()).logits
        close(padded[1, :2], model(input_ids=tokens[1:, :2]).logits[0])


def test_decoding_by_hand_from_a_cache_is_as_generate():
    model, prompt = tiny_transformers.make("gpt2")[0], torch.tensor([[9, 10, 11]])
    options = {"max_new_tokens": 2, "output_logits": True, "return_dict_in_generate": True}
    with torch.no_grad(), lesioned(model, Lesion("noise", 1, "h.1")):
        generated = model.generate(prompt, **options)
        second = model(generated.sequences[:, 3:4], model(prompt, use_cache=True).cache)
    close(second.logits[:, 0], generated.logits[1])


@pytest.mark.parametrize("batch_first", [True, False])
def test_pytorchs_own_transformer_with_padding(batch_first):
    layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=batch_first)
    model = nn.TransformerEncoder(layer, 2, enable_nested_tensor=batch_first).eval()

    def call(values, padding):
        values = torch.tensor(values).transpose(0, 1 - batch_first)
        return model(values, src_key_padding_mask=torch.tensor(padding)).transpose(
            0, 1 - batch_first
        )

    with (
        torch.no_grad(),
        lesioned(model, Lesion("noise", 1, "layers.*"), Lesion("noise", 1, "linear1")),
    ):
        both = call(X[:2], [[False] * 5, [False] * 3 + [True] * 2])
        close(both[1:, :3], call(X[1:2, :3], [[False] * 3]))


def test_one_vector_is_one_example():
    model, call = torch_network()
    with lesioned(model, DROPOUT):
        close(call(X[0, 0]), call(X[0, :1])[0])


def test_a_scorers_towers_know_only_their_own_examples():
    model = tiny_transformers.make("siglip")[0]
    texts, pixels = torch.randint(8, 30, (3, 6)), torch.randn(2, 3, 16, 16)
    with torch.no_grad(), lesioned(model, Lesion("noise", 1, "*.layers.0")):
        whole = model(texts, pixels).logits_per_image
        close(model(texts[2:], pixels[1:]).logits_per_image, whole[1:, 2:])


def test_a_layer_that_is_never_called_is_reported():
    model = nn.Linear(4, 2)
    model.spare = nn.ReLU()
    with (
        pytest.warns(match="no values passed 'spare'"),
        lesioned(model, Lesion("noise", 1, "spare")),
    ):
        model(torch.tensor(X))

"""`--model`, on tiny random models of each family, against Transformers' own calls."""

import csv
import functools
import importlib.util
import itertools
import json
import shutil

import keras
import numpy as np
import pytest
import torch
from PIL import Image

from tests import tiny_transformers
from tfdegen import models
from tfdegen.lesion import Condition, Lesion
from tfdegen.models.model import joined

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 20, 20, 3), np.uint8)
SENTENCES = np.array(["the dog runs", "a cat", "there is a red square", "a b c d"], object)
BATCH = {"images": IMAGES, "sentences": SENTENCES}
CAPTIONERS = ["smolvlm", "llava", "paligemma", "encoder_decoder", "blip"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return functools.cache(lambda name: tiny_transformers.save(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="module")
def opened(saved):
    return functools.cache(lambda name: models.open_model(saved(name), max_words=4))


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photographs")
    for number, pixels in enumerate(IMAGES):
        Image.fromarray(pixels[number:]).save(folder / f"{number}.png")
    lines = [f"{number}.png,{text}" for number, text in enumerate([*SENTENCES, "not there"])]
    (folder / "captions.csv").write_text("\n".join(["image,caption", *lines]))
    return folder


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(SENTENCES))
    return tmp_path / "text.txt"


def printed(result):
    status, out, err = result
    assert status == 0, err
    return json.loads(out)


@pytest.mark.parametrize("name", ["gpt2", *CAPTIONERS, "siglip"])
def test_no_answer_depends_on_its_batch_or_on_an_earlier_lesion(opened, name):
    model = opened(name)
    batch = BATCH if model.sees else {"sentences": SENTENCES}
    singles = [{key: values[[row]] for key, values in batch.items()} for row in (3, 2, 1, 0)]
    sites = [s for s in ("features", "vision_block.0", "block.0", "output") if s in model.sites()]
    for ability in model.abilities:
        intact = model.predict(ability, [batch])
        for site in sites:
            lesion = Lesion("noise", 3, site)
            whole, apart = (model.predict(ability, each, lesion) for each in ([batch], singles))
            first = next(iter(whole))
            assert whole[first].tolist() == pytest.approx(apart[first][::-1].tolist(), abs=1e-3)
            assert ability == "describe" or whole[first].tolist() != intact[first].tolist()
        assert model.predict(ability, [batch])[first].tolist() == intact[first].tolist()


@pytest.mark.parametrize("name", ["gpt2", "smolvlm", "llava", "paligemma"])
def test_a_studys_shortcuts_give_the_answers_of_transformers_own_calls(saved, name):
    quick, stock = (models.open_model(saved(name), max_words=6) for _ in range(2))
    assert quick._is_plain
    stock._is_plain = False
    # Some rows then end long before others.
    for model in (quick, stock):
        model.network.generation_config.eos_token_id = list(range(2, 45, 11))
    batch = BATCH if quick.sees else {"sentences": SENTENCES}
    heads = next(site for site in reversed(quick.sites()) if site.endswith(":heads"))
    series = [("noise", "state"), ("random_removal", "block.0"), ("dropout", heads)]
    series += [("dropout", "output"), ("noise", "features" if quick.sees else "embedding")]
    twice = {key: np.concatenate([values, values]) for key, values in batch.items()}
    lengths = set()
    for (kind, site), ability in itertools.product(series, quick.abilities):
        pair = [Condition.of(Lesion(kind, 0.2 * n, site, seed=n)) for n in (1, 2)]
        assert quick.can_share(*pair)
        beams = 2 if (site, ability) == ("features", "describe") else 1
        found = quick.predict_together(ability, [twice], pair, np.arange(8) // 4, beams)
        expected = joined([stock.predict(ability, [batch], each, beams) for each in pair])
        for key, values in expected.items():
            assert found[key].tolist() == pytest.approx(values.tolist(), abs=1e-3)
        lengths |= {len(caption.split()) for caption in found.get("caption", ())}
    assert len(lengths) > 2


def test_blocks_before_a_lesion_read_a_prompt_once(saved):
    model, read = models.open_model(saved("smolvlm"), max_words=1), []
    model.sites()
    for number, block in enumerate(model.blocks):
        block.mlp.register_forward_hook(
            lambda _, given, __, n=number: read.extend([n] * (given[0].shape[1] > 1))
        )
    for lesion in (None, Lesion("noise", 1, "block.0"), Lesion("pruning", 0.5, "block.1")):
        model.predict("describe", [{"images": IMAGES}], lesion)
    assert read == [0, 1, 1, 1]


@pytest.mark.parametrize("name", CAPTIONERS)
def test_a_words_surprisal_does_not_depend_on_later_words(opened, name):
    model, scores = opened(name), []
    readout = model.sites()["output"].weights[0].module
    with readout.register_forward_hook(lambda *call: scores.append(call[2][0, -3:-1])):
        for sentence in ("a b", "a c"):
            model.predict("surprisal", [{"images": IMAGES[:1], "sentences": np.array([sentence])}])
    assert torch.allclose(*scores)


def test_perplexity_is_transformers_own_loss(saved, text, tfdegen):
    network, tokenizer = tiny_transformers.make("gpt2")
    rows = [torch.tensor([[1, *tokenizer.encode(sentence)]]) for sentence in SENTENCES]
    nats = sum(network(row, labels=row).loss.item() * (row.numel() - 1) for row in rows)
    flags = f"--model={saved('gpt2')}", f"--data_dir={text}", "--json"
    assert printed(tfdegen("evaluate", *flags))["perplexity"] == pytest.approx(
        np.exp(nats / 14), 1e-4
    )


def test_a_captioner_says_what_generate_does_and_sees_each_picture_once(saved):
    network, processor = tiny_transformers.make("smolvlm")
    inputs = processor(
        text="<s><image> the dog is", images=Image.fromarray(IMAGES[0]), return_tensors="pt"
    )
    tokens = network.generate(**inputs, max_new_tokens=6)[0, inputs["input_ids"].shape[1] :]
    model, seen = models.open_model(saved("smolvlm"), prompt="the dog", max_words=2), []
    model.sites()
    model.network.model.vision_model.register_forward_hook(lambda *_: seen.append(1))
    said = model.predict("describe", [{"images": IMAGES[:1]}])
    assert (
        said["caption"][0].split() == processor.decode(tokens, skip_special_tokens=True).split()[:2]
    )
    assert said["over_length"][0]
    for site in ("features", "block.1"):
        model.predict("describe", [{"images": IMAGES[:1]}], Lesion("noise", 1, site), beam_size=2)
    assert len(seen) == 1


def test_a_scorer_ranks_as_its_own_logits(opened):
    network, processor = tiny_transformers.make("siglip")
    inputs = processor(
        text=list(SENTENCES),
        images=list(IMAGES),
        padding="max_length",
        max_length=96,
        return_tensors="pt",
    )
    with torch.no_grad():
        logits = network(**inputs).logits_per_image.diagonal()
        expected = (logits - network.logit_bias) / network.logit_scale.exp()
    assert opened("siglip").predict("match", [BATCH])["score"] == pytest.approx(expected, abs=1e-4)


def test_removal_takes_first_the_units_that_matter(saved, text):
    model = models.open_model(saved("gpt2"), data_dir=text)
    model.network.transformer.h[0].mlp.c_proj.weight.data[:60] = 0
    named = model.with_units_named(Lesion("removal", 4 / 64, "h.0.mlp.act"))
    assert named.first.units == (60, 61, 62, 63)


def test_sites_have_their_sizes(saved, tfdegen):
    found = printed(tfdegen("sites", f"--model={saved('gpt2')}", "--json"))["sites"]
    sizes = {each["site"]: (each["units"], each["weights"]) for each in found}
    assert sizes["transformer.h.1.mlp.c_fc"] == (64, 16 * 64)
    assert sizes["transformer.h.1.attn:heads"] == (4, 0)
    assert sizes["block.3"] == sizes["state"] == sizes["transformer.h.3"] == (16, 12 * 16 * 16)


def test_a_sweep_over_layers_draws_a_map(saved, text, tmp_path, tfdegen):
    flags = f"--model={saved('gpt2')}", f"--data_dir={text}", f"--output_dir={tmp_path}/out"
    status, _, err = tfdegen(
        "sweep", *flags, "--lesions=layers", "--evaluation=listening", "--nomatch"
    )
    assert status == 0, err
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert {row["site"] for row in rows} == {f"block.{number}" for number in range(4)}
    assert len({row["perplexity"] for row in rows}) == 1 + 4 * 4
    assert list((tmp_path / "out").glob("map*.png"))


def test_the_default_study_finds_its_strengths(saved, text, tmp_path, tfdegen):
    flags = f"--model={saved('gpt2')}", f"--data_dir={text}", f"--output_dir={tmp_path}/out"
    status, _, err = tfdegen("sweep", *flags, "--evaluation=listening", "--nomatch")
    assert status == 0, err
    rows = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    damaged = {row["site"] for row in rows if float(row["strength"])}
    assert damaged == {"embedding", "block.*", "state"}


def test_photographs_are_described_and_matched(saved, photographs, tmp_path, tfdegen):
    flags = f"--data_dir={photographs}", "--nometeor", "--json"
    result = tfdegen("evaluate", f"--model={saved('smolvlm')}", *flags, "--inference_dropout=0.2")
    assert "bleu_4" in printed(result)
    assert "Left out 1 images" in result[2]
    assert "accuracy" in printed(tfdegen("evaluate", f"--model={saved('siglip')}", *flags))


def test_a_cohort_describes_scenes(saved, tmp_path, tfdegen):
    study = tmp_path / "study.yaml"
    study.write_text("lesions: [{kind: random_removal, site: state, strengths: [0.5]}]")
    flags = (
        f"--model={saved('smolvlm')}",
        "--data_dir=oneshape",
        f"--lesions={study}",
        "--max_words=3",
    )
    status, _, err = tfdegen(
        "cohort", *flags, "--patients=2", "--pictures=3", f"--output_dir={tmp_path}/c"
    )
    assert status == 0, err
    assert len(list((tmp_path / "c/chat").glob("*.cha"))) == 4


@pytest.mark.parametrize(("name", "measure"), [("siglip", "ranking"), ("smolvlm", "accuracy")])
def test_the_probe_takes_a_folder(saved, tmp_path, tfdegen, name, measure):
    flags = (
        "--count=2",
        "--phenomena=color",
        "--lesion=kind=noise,site=features,strength=1",
        "--json",
    )
    result = printed(tfdegen("probe", f"--model={saved(name)}", f"--output_dir={tmp_path}", *flags))
    assert result["measure"] == measure


def test_a_keras_file_is_lesioned_and_asked(tmp_path, tfdegen):
    images, words = keras.Input([8, 8, 3]), keras.Input([], dtype="string")
    hidden = keras.layers.Dense(5, name="hidden")(keras.layers.Flatten()(images))
    read = keras.layers.Embedding(9, 5)(keras.layers.Hashing(9)(words))
    score = keras.layers.Dense(1, "sigmoid")(keras.layers.Multiply()([hidden, read]))
    keras.Model([words, images], score).save(tmp_path / "own.keras")
    flags = f"--model={tmp_path}/own.keras", "--data_dir=oneshape", "--json"
    found = printed(tfdegen("sites", *flags))
    assert {"site": "hidden", "units": 5, "weights": 8 * 8 * 3 * 5} in found["sites"]
    silent = "--lesion=kind=attenuation,site=hidden,strength=1"
    assert printed(tfdegen("evaluate", *flags, "--count=20", silent))["accuracy_true"] == 0
    status, _, errors = tfdegen("sweep", *flags[:2], f"--output_dir={tmp_path}/sweep")
    assert (status, "give --lesions a file" in errors) == (2, True)


def test_a_function_makes_a_model(tmp_path, tfdegen):
    code = "from torch import nn\ndef build(): return nn.Sequential(nn.Linear(3, 7), nn.ReLU())"
    (tmp_path / "own_network.py").write_text(code)
    flag = f"--model={tmp_path}/own_network.py:build"
    assert printed(tfdegen("sites", flag, "--json"))["sites"] == [
        {"site": "0", "units": 7, "weights": 21},
        {"site": "1", "units": None, "weights": 0},
    ]
    assert "only be lesioned from Python" in tfdegen("evaluate", flag)[2]


def test_no_code_is_run_and_nothing_is_unpickled(saved, tmp_path, tfdegen):
    pickled, remote = (shutil.copytree(saved("gpt2"), tmp_path / name) for name in ("a", "b"))
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (remote / "config.json").write_text(json.dumps(own))
    (remote / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    keras.Sequential([keras.Input([1]), keras.layers.Lambda(lambda x: x)]).save(
        tmp_path / "c.keras"
    )
    for source, message in [
        (pickled, "pickled weights are not read"),
        (pickled / "pytorch_model.bin", "can run code"),
        (remote, "code of its own"),
        (tmp_path / "c.keras", "without running its code"),
    ]:
        status, _, err = tfdegen("sites", f"--model={source}")
        assert (status, err.count("\n")) == (2, 1)
        assert message in err
    assert not (tmp_path / "ran").exists()


def test_mistakes_get_one_line(saved, tmp_path, tfdegen, monkeypatch):
    (tmp_path / "manifest.json").write_text("{}")
    captioner = f"--model={saved('smolvlm')}"
    for flags, message in [
        ((), "or else --model"),
        ((captioner, "--workdir=run"), "or else --model"),
        (("--workdir=run", "--prompt=Speak"), "--prompt goes with --model"),
        ((captioner,), "give --data_dir"),
        ((captioner, f"--data_dir={tmp_path}"), "needs pixels"),
    ]:
        status, _, err = tfdegen("evaluate", *flags)
        assert (status, err.count("\n")) == (2, 1)
        assert message in err
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "'.[pretrained]'" in tfdegen("sites", captioner)[2]


def test_a_captioner_takes_the_naming_test(saved, tmp_path, tfdegen):
    for name, pixels in zip(["cat", "dog_2"], IMAGES, strict=False):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    flags = f"--model={saved('smolvlm')}", f"--pictures={tmp_path}", "--prompt=a b", "--json"
    responses = printed(tfdegen("name", *flags))["responses"]
    said = models.open_model(saved("smolvlm"), prompt="a b").predict("describe", [BATCH])["caption"]
    assert [(each["target"], each["response"]) for each in responses] == [
        ("cat", said[0]),
        ("dog", said[1]),
    ]

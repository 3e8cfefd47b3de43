"""The naming network, through the commands that use it."""

import csv
import json
import subprocess
import sys

import numpy as np
import pylangacq
import pytest
from PIL import Image

from tests import toys
from tfdegen import models
from tfdegen.data import nouns
from tfdegen.evaluations import naming_test
from tfdegen.fitting.profiles import simulation
from tfdegen.images import recognition
from tfdegen.lesion import Lesion, choose
from tfdegen.models.pronounced import Pronounced
from tfdegen.scoring.naming import CATEGORIES, lexicon, responses, scorer
from tfdegen.scoring.transcripts import read_transcripts

PROFILES = """patient,visit,correct,semantic,formal,mixed,unrelated,nonword
<b>A</b>,1,70,20,25,10,30,20
<b>A</b>,2,140,10,8,5,2,10
=B,1,90,2,25,2,4,52
"""
JARGON = "kind=noise,site=sound_*,strength=2.5"


def shares(model, lesions, seeds=1):
    said = [
        r for n in range(seeds) for r in naming_test.from_meanings(model, choose(lesions, None, n))
    ]
    return responses.summarize(said)["proportions"]


def test_the_intact_network_names_the_test(tfdegen, naming_run):
    status, out, _ = tfdegen("name", f"--workdir={naming_run}", "--json")
    result = json.loads(out)
    assert status == 0
    assert [each["target"] for each in result["responses"]] == list(lexicon.philadelphia_targets())
    assert result["proportions"]["correct"] >= 0.97
    assert list(result["proportions"]) == list(CATEGORIES)


def test_resting_levels_are_learnt_from_frequency(namer):
    learnt = namer.task.network.log_prior.numpy()
    assert np.corrcoef(learnt, np.log(namer.data.frequencies))[0, 1] > 0.9


def test_each_stage_makes_its_own_kind_of_error(namer):
    words = shares(namer, ["kind=noise,site=words,strength=0.3"], 2)
    assert words["semantic"] > 0.03 > words["nonword"]
    form = shares(namer, ["kind=noise,site=sound_form,strength=3"], 2)
    assert form["formal"] > 0.1 > form["semantic"] + form["nonword"]
    plan = shares(namer, ["kind=noise,site=sound_plan,strength=2"], 2)
    assert plan["nonword"] > plan["formal"] > plan["semantic"]
    assert shares(namer, ["kind=attenuation,site=meaning,strength=0.95"])["omission"] > 0.9
    assert shares(namer, ["kind=noise,site=feedback,strength=30"])["correct"] < 0.9


def test_selection_follows_its_equations(namer):
    network, words = namer.task.network, np.arange(20, dtype=np.int32)
    meanings, sounds, prior = (
        w.numpy() for w in (network.meanings, network.sounds, network.log_prior)
    )
    drive = meanings[words] @ meanings.T
    spread = np.exp((drive - 1) / 0.05)
    feedback = spread / spread.sum(1, keepdims=True) @ sounds @ sounds.T
    settings = network.settings
    resting = 1 + settings.frequency_weight * (prior - prior.mean())
    seen = namer.activations("words", "select", {"words": words, "keys": words.astype(np.int64)})
    wanted = drive + settings.feedback * feedback * (1 - drive) + resting
    np.testing.assert_allclose(seen.values, wanted, atol=1e-4)


def test_a_response_does_not_depend_on_its_batch(namer):
    lesions = choose(["kind=noise,site=words,strength=0.3", JARGON], None, 5)
    whole = toys.ask(namer, "test", range(40), lesions)["phonemes"]
    assert toys.ask(namer, "test", range(39, 20, -1), lesions)["phonemes"].tolist() == list(
        whole[:20:-1]
    )


def test_its_spellings_score_as_its_sounds_did(namer):
    said = naming_test.from_meanings(
        namer, choose(["kind=noise,site=words,strength=0.3", JARGON], None, 1)
    )
    assert len({each["category"] for each in said}) >= 5
    for each in said:
        for written in (each["response"], f"/{each['phonemes']}/"):
            if each["category"] == "nonword" and len(each["phonemes"]) < 4:
                continue  # "um" and "uh" are fillers when a person says them
            assert scorer.score(each["target"], written).category == each["category"], each


def test_fitted_lesions_give_the_predicted_responses(
    tfdegen, naming_run, namer, tmp_path, monkeypatch
):
    monkeypatch.setattr(simulation, "TRIALS", 8)
    (tmp_path / "people.csv").write_text(PROFILES)
    command = ["fit", f"--workdir={naming_run}", f"--profiles={tmp_path / 'people.csv'}", "--json"]
    status, out, _ = tfdegen(*command, f"--output_dir={tmp_path / 'fit'}")
    patients = json.loads(out)["patients"]
    assert (status, len(patients)) == (0, 3)
    for fitted in patients:
        said = shares(namer, fitted["lesions"], seeds=8)
        assert said == pytest.approx(fitted["predicted"], abs=0.05)
        assert all(
            each["low"] <= each["value"] <= each["high"] for each in fitted["strengths"].values()
        )
    severe, recovered, phonological = (each["strengths"] for each in patients)
    assert severe["noise@words"]["low"] > recovered["noise@words"]["high"]
    assert phonological["noise@sound_*"]["low"] > severe["noise@sound_*"]["value"]

    page = (tmp_path / "fit" / "report.html").read_text()
    assert "&lt;b&gt;A" in page
    assert "<b>A" not in page
    with (tmp_path / "fit" / "responses.csv").open() as file:
        assert [row["patient"] for row in csv.DictReader(file)][::175] == ["<b>A</b>"] * 2 + ["'=B"]

    # With the grid kept, it needs neither the network nor the scorer.
    script = (
        "import sys, tfdegen.cli as c; c.main(); assert not {'tensorflow', 'nltk'} & {*sys.modules}"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *command], text=True) == out


def test_a_grid_has_omissions_if_a_lesion_makes_them(namer):
    grid = simulation.simulate(namer, [Lesion("attenuation", site="words")], 1)
    assert grid.values[0, -1] == 0
    assert grid.values[-1, -1] > 0.95


def test_it_names_pictures_by_what_is_recognized(tfdegen, naming_run, tmp_path, monkeypatch):
    class ByColour:
        def __init__(self, words, frequencies):
            self.rows = np.eye(len(words), dtype=np.float32)[
                [words.index("apple"), words.index("dog")]
            ]

        def recognize(self, pixels):
            return self.rows[(pixels[:, 100, 100, 0] < 128).astype(int)]

    monkeypatch.setattr(recognition, "Recognizer", ByColour)
    red = '<rect width="9" height="9" fill="red"/>'
    square = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">{red}</svg>'
    (tmp_path / "Apples_2.svg").write_text(square)
    for name in ("cat.png", "zyzzyva.png"):
        Image.new("RGB", (30, 20)).save(tmp_path / name)
    command = "name", f"--workdir={naming_run}", f"--pictures={tmp_path}", "--json"
    _, out, err = tfdegen(*command)
    found = [(each["target"], each["category"]) for each in json.loads(out)["responses"]]
    assert found == [("apples", "correct"), ("cat", "semantic")]
    assert "zyzzyva.png" in err
    (tmp_path / "dog.svg").write_text("<svg")
    status, _, err = tfdegen(*command)
    assert status == 2
    assert "dog.svg is undecodable" in err


def test_the_usual_commands_take_it(tfdegen, naming_run, namer, tmp_path):
    lesion = "--lesion=kind=removal,site=state,strength=0.5"
    scores = json.loads(tfdegen("evaluate", f"--workdir={naming_run}", lesion, "--json")[1])
    assert 0 < scores["nonword_rate"] <= 1 - scores["accuracy"]
    assert tfdegen("export", f"--workdir={naming_run}", f"--export_dir={tmp_path}")[0] == 0
    (version,) = tmp_path.glob("[0-9]*")
    assert toys.serve(version, word=["cat", "nonesuch"])["phonemes"].tolist() == [b"K AE T", b""]


def test_a_pronouncer_changes_captions_only_under_its_lesions(toy_model, namer):
    model, rows = Pronounced(toy_model, namer), range(12)
    dropout = Lesion("dropout", 0.5, seed=3)
    alone = toys.ask(toy_model, "test", rows, dropout)["caption"].tolist()
    assert toys.ask(model, "test", rows, dropout)["caption"].tolist() == alone
    jargon = toys.ask(model, "test", rows, [dropout, *choose([JARGON], None, 3)])
    assert jargon["intended"].tolist() == alone
    tokens = (" ".join(jargon[key]).split() for key in ("caption", "intended", "paraphasias"))
    words = list(zip(*tokens, strict=True))
    assert {code for *_, code in words} >= {"-", "p:w", "p:n"}
    for said, meant, code in words:
        assert (said == meant) == (code == "-")
        assert code == "-" or lexicon.is_word(said) == (code == "p:w")


def test_a_cohort_codes_its_jargon_in_chat(tfdegen, toy_run, naming_run, tmp_path):
    study = tmp_path / "jargon.yaml"
    study.write_text("lesions: [{kind: noise, site: sound_plan, strengths: [3]}]\npatients: 1\n")
    status, _, err = tfdegen(
        "cohort",
        f"--workdir={toy_run}",
        f"--pronouncer={naming_run}",
        f"--lesions={study}",
        "--pictures=8",
        f"--output_dir={tmp_path / 'cohort'}",
    )
    assert status == 0, err
    control, patient = sorted((tmp_path / "cohort" / "chat").glob("*.cha"))
    assert "@n" not in control.read_text()
    assert "@n [: " in patient.read_text()
    # pylangacq puts each target in its paraphasia's place, and our own reader keeps what was said.
    vocabulary = models.load(toy_run).vocabulary
    assert set(pylangacq.read_chat(str(patient)).words()) - {".", "+..."} <= vocabulary
    assert set().union(*read_transcripts([patient])[0].utterances) - vocabulary


def test_other_runs_are_refused(tfdegen, toy_run, tmp_path):
    (tmp_path / "people.csv").write_text(PROFILES)
    for command in (["name"], ["fit", f"--profiles={tmp_path / 'people.csv'}"]):
        status, _, err = tfdegen(*command, f"--workdir={toy_run}")
        assert (status, "clinic/naming" in err) == (2, True)


def test_every_noun_fits_a_plan():
    assert max(len(lexicon.pronounce(noun)) for noun in lexicon.nouns()) < nouns.SLOTS

"""Against the data sets that the original ShapeWorld wrote."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.shapeworld import reference
from tfdegen.jobs.judge import judge
from tfdegen.shapeworld import Worlds, render


@pytest.mark.parametrize(
    "name",
    [
        "existential-oneshape",
        "existential-full",
        "logical-existential",
        "quantification-count",
        "relational-spatial_twoshapes",
    ],
)
def test_every_label_is_reproduced(real_data, name):
    judgement = judge(real_data / "shapeworld" / name)
    assert len(judgement.verdicts) == 500
    assert judgement.summary()["label_agreement"] == 1


def test_the_selection_labels_that_differ_come_from_the_originals_distance_mistake(real_data):
    folder = real_data / "shapeworld" / "selection-superlative"
    judgement, worlds = judge(folder), json.loads((folder / "world_model.json").read_text())
    assert judgement.summary()["label_agreement"] >= 0.98
    rows = zip(judgement.sentences, judgement.verdicts, judgement.labels, strict=True)
    for number, (sentence, verdict, label) in enumerate(rows):
        if verdict == str(label).lower():
            continue
        entities, words = worlds[number // 5]["entities"], sentence.removesuffix(" .")
        assert verdict == str(reference.is_true(words, worlds[number // 5])).lower()
        subject, predicate = words.removeprefix("the ").split(" is ")
        sign, link = (-1, " closest to ") if "closest" in subject else (1, " farthest from ")
        noun, anchor = subject.split(link)
        candidates, (anchor,) = reference.kind(noun, entities), reference.phrase(anchor, entities)
        # It measured from another candidate, where it should have measured from the anchor.
        assert label == any(
            sign * (reference.distance(chosen, other) - reference.distance(anchor, other)) > 0.1
            for chosen in reference.kind(predicate, candidates)
            for other in candidates
            if other is not chosen
        )


def test_its_worlds_are_drawn_as_it_drew_them(real_data):
    folder = real_data / "shapeworld" / "existential-full"
    worlds = Worlds.from_records(json.loads((folder / "world_model.json").read_text()))
    theirs = np.stack([Image.open(folder / f"world-{n}.png").convert("RGB") for n in range(100)])
    # It draws the unit square two pixels inside each edge.
    side = theirs.shape[1]
    ours, theirs = render(worlds, side - 4).ravel(), theirs[:, 2:-2, 2:-2].ravel()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.97

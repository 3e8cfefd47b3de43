import json

import pytest

from tfdegen import cli

REFERENCES = {
    "images": [{"id": i, "file_name": f"photos/p{i}.jpg"} for i in (1, 2, 3, 4)],
    "annotations": [
        {"image_id": 1, "caption": "A brown dog runs on the grass."},
        {"image_id": 2, "caption": "Two children\nplay with a ball."},
        {"image_id": 3, "caption": "A man rides a bicycle."},
    ],
}
DOG = {"image_id": 1, "caption": "a brown dog runs on the grass"}


@pytest.fixture
def run(tmp_path, capsys):
    def run(results, *flags):
        for name, document in (("references", REFERENCES), ("results", results)):
            (tmp_path / name).write_text(json.dumps(document))
            flags += (f"--{name}={tmp_path / name}",)
        return cli.main(["score", "--nometeor", *flags]), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "name", [2, "2", 2.0, "p2.jpg", "p2", "photos/p2.jpg", "C:\\me\\photos\\p2.jpg"]
)
def test_scores_the_images_that_have_results_and_references(run, name):
    children = {"image_id": name, "caption": "Two children play with a ball!"}
    status, out, err = run([children, DOG, {"image_id": 4, "caption": "a cat"}], "--json")
    scores = json.loads(out)
    assert status == 0
    assert (scores["bleu_4"], scores["kl_divergence"], scores["vocabulary_size"]) == (100, 0, 12)
    assert "Scoring 2 of 4 images" in err


def test_prints_a_table(run):
    lines = [line.split() for line in run([DOG, {"image_id": 2, "caption": "x"}])[1].splitlines()]
    assert ["ROUGE-L", "50.0", "[0.0,", "100.0]"] in lines
    assert ["METEOR", "n/a"] in lines


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([DOG, DOG | {"image_id": "1"}], "entry 2: a second caption for image '1'"),
        ([DOG | {"image_id": 9}], "have no image '9'"),
        ([DOG | {"image_id": "other/p1.jpg"}], "have no image 'other/p1.jpg'"),
        ([DOG | {"image_id": 4}], "no image in"),
        ([DOG | {"caption": None}], "entry 1: expected an image_id and a caption"),
        ([DOG | {"caption": "dog " * 3000}], "over the limit"),
        (["a dog"], "entry 1: expected"),
        ([], "holds no results"),
        ({"1": ["a dog", "a cat"]}, "a second caption"),
    ],
)
def test_bad_results_get_one_line(run, results, message):
    status, out, err = run(results)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err

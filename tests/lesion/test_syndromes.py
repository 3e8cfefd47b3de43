"""Several lesions that grow together, in a list of lesions."""

import pytest

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.lesion import SYNDROMES, Condition, Study, choose, read_study

PAIR = "lesions: [{kind: pruning, strength: 0.6}, {kind: noise, site: features, strength: 0.00012}]"


def study_of(folder, series, lesions=PAIR, name="mine.yaml"):
    (folder / name).write_text(lesions)
    (folder / "list.yaml").write_text(f"lesions: [{series}]".replace("FILE", str(folder / name)))
    return read_study(folder / "list.yaml")


@pytest.mark.parametrize("name", SYNDROMES)
def test_at_strength_1_a_syndrome_is_the_patient_of_that_name(name):
    assert Condition.of(read_study(name).find(f"{name} 1", seed=4)) == choose([name], None, 4)


def test_each_lesion_is_scaled_up_to_its_kinds_greatest_strength(tmp_path):
    study = study_of(tmp_path, "{syndrome: FILE, strengths: [0, 0.5, 2]}")
    found = {str(each): [x.strength for x in each] for each in study.conditions(0)}
    assert found == {"intact": [0, 0], "mine 0.5": [0.3, 0.00006], "mine 2": [1, 0.00024]}


def test_a_stored_list_holds_the_lesions_and_knows_when_their_file_changes(tmp_path):
    series = "{syndrome: FILE, severities: [0.5]}"
    study = study_of(tmp_path, series)
    document = schema.as_document(study)
    changed = study_of(tmp_path, series, PAIR.replace("0.6", "0.7"))
    assert schema.build(Study, document, "sweep.json") == study
    assert changed.identity() != study.identity()


@pytest.mark.parametrize(("file", "name"), [("noise.yaml", "noise_file"), ("a + b.yml", "a_b")])
def test_a_files_name_is_not_mistaken_for_a_lesions(tmp_path, file, name):
    (condition,) = study_of(tmp_path, "{syndrome: FILE}", name=file).conditions(0)
    assert condition.label == name


@pytest.mark.parametrize(
    ("series", "lesions", "message"),
    [
        ("{syndrome: FILE, kind: noise}", PAIR, "takes only `strengths`"),
        ("{syndrome: FILE, strengths: [-1]}", PAIR, "0 or more"),
        ("{crossed: {syndrome: FILE}}", PAIR, "one kind and site"),
        ("{syndrome: FILE}", "{kind: removal, units: [1]}", "no strength to scale"),
        ("{syndrome: FILE}, {syndrome: broca}", PAIR, "two syndromes are named 'broca'"),
        ("{syndrome: brocca}", PAIR, "bundled names are .*broca"),
    ],
)
def test_mistakes_are_named(tmp_path, series, lesions, message):
    with pytest.raises(UserError, match=message):
        study_of(tmp_path, series, lesions, "broca.yaml")

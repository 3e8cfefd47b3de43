import functools
import json
import re
import sys

import pytest
from delphin import dmrs, mrs, semi
from delphin.codecs import simplemrs
from hypothesis import given, settings

from tests.shapeworld import trees
from tfdegen import cli
from tfdegen.shapeworld import parse
from tfdegen.shapeworld.graphs import to_dmrs, to_mrs
from tfdegen.shapeworld.world.shapes import COLORS, SHAPES

quick = functools.partial(settings, deadline=None, derandomize=True, database=None)


@quick(max_examples=200)
@given(trees.captions)
def test_every_graph_converts_to_a_well_formed_mrs_and_back(tree):
    structure = to_mrs(tree)
    assert mrs.is_well_formed(structure)
    assert mrs.is_isomorphic(simplemrs.decode(simplemrs.encode(structure)), structure)
    assert len(dmrs.from_mrs(structure).nodes) == len(to_dmrs(tree).nodes)


@pytest.mark.filterwarnings("ignore::delphin.semi.SemIWarning")
def test_predicates_and_their_arguments_are_in_the_sem_i(real_data):
    interface, missing = semi.load(real_data / "erg" / "erg.smi"), set()

    @quick(max_examples=1500)
    @given(trees.captions)
    def check(tree):
        for relation in to_mrs(tree).rels:
            if relation.predicate not in interface.predicates:
                missing.add(relation.predicate)
                continue
            types = {role: value[0] for role, value in relation.args.items() if role != "CARG"}
            # As in the ERG's own output, an argument that is not expressed is left out.
            assert any(
                all(
                    role in allowed and interface.variables.subsumes(allowed[role], kind)
                    for role, kind in types.items()
                )
                for synopsis in interface.predicates[relation.predicate]
                for allowed in [{role.name: role.value for role in synopsis}]
            ), (relation.predicate, types)

    check()
    assert missing == {"_ellipse_n_1"}


def bare(structure, renamed):
    """The graph's shape: no properties, no unexpressed arguments, and some predicates renamed."""
    bound = {relation.iv for relation in structure.rels}
    relations = [
        mrs.EP(
            renamed.get(relation.predicate, relation.predicate),
            relation.label,
            {
                role: value
                for role, value in relation.args.items()
                if role != "BODY" and (role == "CARG" or value[0] == "h" or value in bound)
            },
        )
        for relation in structure.rels
    ]
    constraints = [each for each in structure.hcons if each.hi != structure.top]
    return mrs.MRS(index=structure.index, rels=relations, hcons=constraints)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_graphs_are_isomorphic_with_the_originals(real_data):
    renamed = {f"_{shape.name}_n_sw": shape.predicate for shape in SHAPES}
    renamed |= {f"_{color.name}_a_sw": color.predicate for color in COLORS}
    renamed |= {"_shape_n_sw": "_shape_n_1", "_left_a_2": "_left_a_1", "_right_a_3": "_right_a_1"}

    def differ(sample, merged):
        theirs = bare(simplemrs.decode(sample["mrs"]), renamed | merged)
        return not mrs.is_isomorphic(bare(to_mrs(parse(sample["sentence"])), merged), theirs)

    samples = lines(real_data / "erg" / "shape_sentences.jsonl")
    different = [sample for sample in samples if differ(sample, {})]
    assert (len(samples), len(different)) == (54, 5)
    # Four say "a third of the shapes is a cross" where we say "are crosses", with another article.
    # For the last, ours is the graph of "exactly zero shapes".
    assert [s["sentence"] for s in different if differ(s, {"udef_q": "_a_q"})] == [
        "Exactly no shape is a blue circle."
    ]


@pytest.mark.parametrize(
    ("number", "sentence", "renamed"),
    [
        (111, "every cross is red", {}),
        (241, "no cross is red", {}),
        (431, "the blue cross is red", {"_old_a_1": "_blue_a_1"}),
        (501, "the cross is red", {"_old_a_1": "_red_a_1"}),
        (511, "the cross is above the triangle", {"_in_p_loc": "_above_p"}),
        (591, "exactly three of the five crosses are red", {}),
        (721, "the cross is red if the triangle is blue", {"_arrive_v_1": "_blue_a_1"}),
        (761, "the cross is blue and the triangle is red", {"_arrive_v_1": "_blue_a_1"}),
        (981, "the bigger cross is above the triangle", {"_happy_a_with": "_big_a_1"}),
    ],
)
def test_graphs_are_isomorphic_with_the_ergs_own(real_data, number, sentence, renamed):
    gold = lines(real_data / "erg" / "gold_constructions.jsonl")
    (text,) = [row["mrs"] for row in gold if (row["suite"], row["id"]) == ("mrs", number)]
    words = dict.fromkeys(["_cat_n_1", "_dog_n_1"], "_cross_n_1")
    words |= dict.fromkeys(["_garden_n_1", "named"], "_triangle_n_1")
    words |= {"_bark_v_1": "_red_a_1", "_chase_v_1": "_above_p", "proper_q": "_the_q"}
    theirs = bare(simplemrs.decode(text.replace('CARG: "Browne"', "")), words | renamed)
    ours = bare(to_mrs(parse(sentence)), {})
    # "Three of the dogs" has no "exactly" and no "five".
    kept = [r for r in ours.rels if r.predicate != "_exactly_x_deg" and r.carg != "5"]
    assert mrs.is_isomorphic(mrs.MRS(index=ours.index, rels=kept, hcons=ours.hcons), theirs)


def test_a_negation_has_its_clauses_tense_and_a_differences_number_is_no_event():
    structure = to_mrs(parse("A square is not above a circle."))
    (negation,) = [each for each in structure.rels if each.predicate == "neg"]
    assert negation.iv != structure.index
    assert structure.properties(negation.iv) == structure.properties(structure.index) != {}
    for sentence, sort in [("Two more squares than circles", "i"), ("Two squares", "e")]:
        relations = to_mrs(parse(f"{sentence} are red.")).rels
        assert [each.iv[0] for each in relations if each.predicate == "card"] == [sort]


def test_a_negation_has_the_properties_and_the_scope_of_the_ergs_own(real_data):
    def negation(structure):
        (found,) = [each for each in structure.rels if each.predicate == "neg"]
        (top,) = [each.lo for each in structure.hcons if each.hi == structure.top]
        return set(structure.properties(found.iv)), found.label == top, found.iv == structure.index

    gold = lines(real_data / "erg" / "gold_constructions.jsonl")
    (text,) = [row["mrs"] for row in gold if (row["suite"], row["id"]) == ("mrs", 421)]
    assert negation(to_mrs(parse("The cross is not red."))) == negation(simplemrs.decode(text))


STAND_IN = """\
import re, sys
if "-V" in sys.argv:
    sys.exit(print("ACE version 0.9.34"))
grammar = open(sys.argv[sys.argv.index("-g") + 1]).read()
if grammar == "broken":
    sys.exit(1)
for line in sys.stdin:
    color, shape = ("".join(re.findall(rf"\\[ _([a-z]+)_{kind}_", line)) for kind in "an")
    sentences = [f"There is the most {color} {shape}.", "There is no shape."]
    if grammar == "whole":
        sentences += [f"there is a {color} {shape}", f"There is a {color} {shape}."]
    for sentence in sentences[: 1 if "-n" in sys.argv else None] * (grammar != "of 2018"):
        print(sentence)
    print("NOTE: tsdb parse: (:total . 0)", flush=True)
"""


@pytest.mark.parametrize(
    ("grammar", "construction", "message"),
    [
        ("whole", "existential", None),
        ("odd", "existential", "none of ACE's sentences, such as 'There is the most"),
        ("of 2018", "existential", "add its words"),
        ("of 2018", "if", "the ERG of 2025"),
        ("broken", "existential", "ACE stopped"),
    ],
)
def test_the_ace_route_with_a_stand_in_for_the_program(
    grammar, construction, message, tmp_path, monkeypatch, capsys
):
    (tmp_path / "ace").write_text(f"#!{sys.executable}\n{STAND_IN}")
    (tmp_path / "ace").chmod(0o755)
    (tmp_path / "erg.dat").write_text(grammar)
    monkeypatch.setenv("PATH", str(tmp_path))
    flags = ["--dataset=oneshape", "--count=5", "--realizer=ace", f"--grammar={tmp_path}/erg.dat"]
    flags += [f"--set=captions.constructions={{{construction}: 1}}"]
    status = cli.main(["generate", *flags, f"--output_dir={tmp_path}/out"])
    if message:
        assert status == 2
        assert message in capsys.readouterr().err
        assert not (tmp_path / "out" / "train").exists()
        return
    for row in lines(tmp_path / "out" / "train" / "metadata.jsonl"):
        assert row["caption"].split() == [
            "there",
            "is",
            "a",
            *re.findall(r"(\w+)\(x", row["formula"]),
        ]

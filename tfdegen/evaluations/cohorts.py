"""Simulated patients and controls, who all take one examination."""

import dataclasses
import itertools
import json
from collections.abc import Iterator, Sequence

from tfdegen import evaluations
from tfdegen.evaluations import matching
from tfdegen.evaluations.examination import Examination
from tfdegen.formats.spoken import sentences_in, spoken_words
from tfdegen.formats.text import read_json
from tfdegen.lesion import Condition, Lesion, Study
from tfdegen.reporting import chat
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.measures import Row
from tfdegen.store.folder import OutputFolder

CONTROL, PATIENT = "control", "patient"
# A cohort's own few pictures would give too noisy a severity to search on.
_EXAMPLES_FOR_MATCHING = 500


@dataclasses.dataclass(frozen=True)
class Visit:
    """One transcript: a person, examined under a condition.

    Attributes:
        person: their name, which is the same at each of their visits.
        condition: that of their group, before the draws are made their own.
        number: their place in the group, which decides those draws.
        stage: counts from 1, as a progressive lesion grows; 0 for someone seen only once.
    """

    person: str
    condition: Condition
    number: int
    stage: int = 0

    @property
    def name(self) -> str:
        return f"{self.person}-visit{self.stage}" if self.stage else self.person

    @property
    def own_condition(self) -> Condition:
        return self.condition.patient(self.number)

    def columns(self) -> dict[str, object]:
        return {
            "speaker": self.name,
            **columns_of(self.condition),
            "seed": self.own_condition.first.seed,
            "patient": self.person,
            "visit": self.stage or 1,
        }


def columns_of(condition: Condition) -> dict[str, object]:
    """Those that say which group a row is of."""
    lesion = condition.columns()
    if condition.is_intact:
        return {"group": CONTROL, **dict.fromkeys(lesion), "strength": 0.0}
    return {"group": PATIENT, **lesion}


def plan(study: Study, seed: int) -> list[Visit]:
    """The controls, then as many patients for each lesion of a settled study.

    A progressive lesion keeps its draws as it grows, so its strengths are one patient's visits.
    """
    courses: dict[Condition, list[Condition]] = {}
    listed = study.conditions(seed)
    for each in dict.fromkeys(
        x if x.active == x.lesions else Condition.of(x.active) for x in listed
    ):
        if not each.is_intact:
            grows = any(lesion.schedule == "progressive" for lesion in each.varied)
            courses.setdefault(each.at(0.0) if grows else each, []).append(each)
    visits, people = [], itertools.count()
    for course in [[Condition.of(Lesion(seed=seed))], *courses.values()]:
        stages = sorted(course, key=lambda condition: condition.strength)
        for number in range(study.patients):
            person = f"{CONTROL if stages[0].is_intact else PATIENT}-{next(people):04}"
            visits += [
                Visit(person, condition, number, stage * (len(stages) > 1))
                for stage, condition in enumerate(stages, 1)
            ]
    return visits


def settle(study: Study, examination: Examination, seed: int) -> Study:
    """Finds the strengths of the study's severities, for these patients on more examples.

    A model that never says anything right is matched on how well it predicts people's sentences.
    """
    model, own = examination.model, examination.evaluation

    def larger(name: str) -> Examination:
        asked = evaluations.choose([model], name, own.split, _EXAMPLES_FOR_MATCHING)
        return Examination(model, own.resources.enter_context(asked), patients=study.patients)

    if any(each.severities or (each.crossed and each.crossed.severities) for each in study.lesions):
        examination = larger(own.name)
        at_chance = matching.Severity(examination, seed).obstacle
        if at_chance and "perplexity" in evaluations.offered(model):
            examination = larger("perplexity")
    return matching.settle(study, [examination], seed)


def answers_at(
    visits: Sequence[Visit], examination: Examination, folder: OutputFolder
) -> Iterator[Answers]:
    """Marked answers, which are kept in the folder, so that only new visits run the model."""
    names = [f"answers/{visit.name}.json" for visit in visits]
    new = {name: visit for name, visit in zip(names, visits, strict=True) if not folder.has(name)}
    answered = examination.ask_each([visit.own_condition for visit in new.values()])
    for name in names:
        if name in new:
            folder.write_text(name, json.dumps(examination.mark(next(answered)).to_json()))
        yield examination.with_norms(Answers.from_json(read_json(folder.path / name)))


def utterances(
    examination: Examination, answers: Answers, pictures: Sequence[str]
) -> list[chat.Utterance]:
    evaluation = examination.evaluation
    columns = (
        answers["caption"],
        pictures,
        answers["over_length"].tolist(),
        evaluation.corrections(answers, examination.model),
        [verdict for _, verdict in evaluation.statements(answers)],
    )
    said = [chat.Utterance(*fields) for fields in zip(*columns, strict=True)]
    if "paraphasias" not in answers:
        return said
    return list(
        map(_with_paraphasias, said, answers["intended"], answers["paraphasias"], strict=True)
    )


def _with_paraphasias(said: chat.Utterance, intended: str, codes: str) -> chat.Utterance:
    found = {place: code for place, code in enumerate(codes.split()) if code != "-"}
    targets = {**said.targets, **{place: intended.split()[place] for place in found}}
    return dataclasses.replace(said, targets=targets, codes=found)


def scores(examination: Examination, answers: Answers) -> dict[str, float | None]:
    """One transcript's measures, with no intervals."""
    lengths = [
        len(spoken_words(each)) for text in answers["caption"] for each in sentences_in(text)
    ]
    counts = {"words": sum(lengths), "utterances": sum(map(bool, lengths))}
    return measures.flatten(examination.estimates(answers, False), intervals=False) | counts


def group_rows(examination: Examination, groups: dict[Condition, list[Answers]]) -> list[Row]:
    """Each group's means over its speakers, with its severity. The controls come first."""
    controls = next(iter(groups.values()))
    measured = examination.evaluation.measures(controls[0])
    headline, _ = examination.headline(controls[0])
    pooled = {condition: measures.pool(said, measured) for condition, said in groups.items()}
    intact = next(iter(pooled.values()))[headline.name].value
    rows: list[Row] = []
    for condition, estimates in pooled.items():
        kept = headline.retained(estimates[headline.name].value, intact)
        sizes = {"speakers": len(controls), "severity": None if kept is None else 1 - kept}
        rows.append(columns_of(condition) | sizes | measures.flatten(estimates))
    return rows

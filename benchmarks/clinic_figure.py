"""Draws the README's figure: simulated patients beside real ones.

python -m benchmarks.clinic_figure BATTERY.csv RUN docs/figures/patients.png
"""

import sys
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tfdegen import evaluations, machine, models
from tfdegen.fitting.batteries import BatteryProfile, read_batteries
from tfdegen.jobs.fit_batteries import fit_batteries
from tfdegen.lesion import choose
from tfdegen.reporting import figures
from tfdegen.scoring.battery import SCORES, aphasia_type

_TYPES = ("Broca", "Wernicke", "conduction")


def draw(table: Path, run: Path) -> Figure:
    """Each simulated patient is fitted to a group's mean, and describes the first test scene."""
    people = np.array([each.scores for each in read_batteries(table)])
    types = np.array([aphasia_type(dict(zip(SCORES, each, strict=True))) for each in people])
    groups = [people[types == name] for name in _TYPES]
    means = [
        BatteryProfile(name, group.mean(0)) for name, group in zip(_TYPES, groups, strict=True)
    ]
    model = models.load(run)
    asked = evaluations.choose([model], count=400)
    examination = evaluations.Examination(model, asked)
    figure = Figure((12, 4.4), layout="constrained")
    top, bottom = figure.subplots(2, 4, height_ratios=(3, 1), width_ratios=(3, 4, 4, 4))
    top[0].imshow(asked.data.stimuli(asked.split, asked.rows[:1])["images"][0])
    top[0].set_title("The undamaged network", loc="left", fontweight="bold", fontsize=11)
    said, places = [examination.ask()["caption"][0]], np.arange(len(SCORES))
    for axes, group, fit in zip(
        top[1:], groups, fit_batteries(run, means)["patients"], strict=True
    ):
        answers = examination.answers(choose(fit["lesions"], None, None))
        said.append(answers["caption"][0])
        low, high = np.percentile(group, [25, 75], axis=0)
        axes.barh(
            places, high - low, 0.5, low, color="#c9cfda", label="Real people: the middle half"
        )
        scores = [answers[score].mean() for score in SCORES]
        axes.plot(scores, places, "o", color=figures.style(1)[0], label="The damaged network")
        title = f"{fit['patient'].capitalize()}: {len(group)} people"
        figures.dress(axes, title, figures.Medium(12, 4, 3, 11))
        axes.set(xlim=(0, 1.02), ylim=(len(SCORES) - 0.5, -0.5))
        axes.set_yticks(places, list(map(str.capitalize, SCORES)) if axes is top[1] else [])
    for axes, text, width in zip(bottom, said, (28, 32, 32, 32), strict=True):
        axes.text(0, 1, textwrap.fill(f"“{text}”", width), va="top", fontsize=11, style="italic")
    for axes in (top[0], *bottom):
        axes.axis("off")
    figure.legend(
        *top[1].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    return figure


if __name__ == "__main__":
    machine.prepare()
    table, run, output = map(Path, sys.argv[1:])
    output.write_bytes(figures.encode(draw(table, run)))

"""What a data set's YAML file can say."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from tfdegen.settings import Settings
from tfdegen.shapeworld.edits import FALSE_KINDS
from tfdegen.shapeworld.proposals import CONSTRUCTION_NAMES, CONSTRUCTIONS
from tfdegen.shapeworld.shapes import COLOR_NAMES, SHAPE_NAMES

Rate = Annotated[float, Field(ge=0, le=1)]
Weights = Mapping[str, Annotated[float, Field(ge=0)]]
ObjectCount = Annotated[int, Field(ge=1, le=40)]
Length = Annotated[float, Field(gt=0, le=1)]
Distortion = Annotated[float, Field(ge=1.2, le=10)]


@dataclasses.dataclass(frozen=True)
class WorldSettings(Settings):
    objects: tuple[ObjectCount, ObjectCount] = (1, 4)  # fewest and most
    shapes: tuple[str, ...] = SHAPE_NAMES
    colors: tuple[str, ...] = COLOR_NAMES
    size: tuple[Length, Length] = (0.15, 0.3)  # an object's width, in image sides
    distortion: tuple[Distortion, Distortion] = (2.0, 3.0)  # of rectangles and ellipses
    shade: Annotated[float, Field(ge=0, le=0.8)] = 0.4
    rotation: bool = True
    overlap: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # the most, as a share of the smaller
    gap: Rate = 0.0  # the least distance between objects, where there is no overlap
    alignment: Rate = 0.0  # the least difference between two objects' gaps in x and in y
    stacking: Rate = 0.0  # how often an object is placed against an earlier one
    repetition: Rate = 0.0  # how often it takes an earlier object's colour, and its shape
    resolution: Annotated[int, Field(ge=8, le=4096)] = 64
    noise: Rate = 0.0  # the standard deviation of pixel noise, with white as 1

    def __post_init__(self) -> None:
        _check_names("shapes", self.shapes, SHAPE_NAMES)
        _check_names("colors", self.colors, COLOR_NAMES)
        for key in ("objects", "size", "distortion"):
            low, high = getattr(self, key)
            if low > high:
                raise ValueError(f"{key} is [least, most]; write [{high}, {low}]")
        if self.overlap and self.gap:
            raise ValueError("objects cannot both overlap and keep a gap; set one of them to 0")
        if self.stacking and not self.overlap:
            raise ValueError("stacking needs an overlap above 0")


@dataclasses.dataclass(frozen=True)
class Withheld(Settings):
    combinations: tuple[str, ...] = ()  # such as "red triangle"; only in the `withheld` split
    counts: tuple[ObjectCount, ...] = ()  # only in the `test` split

    def __post_init__(self) -> None:
        for combination in self.combinations:
            words = combination.split()
            if len(words) != 2:
                raise ValueError(f"'{combination}' must be a colour and a shape: 'red triangle'")
            _check_names("combinations", words[:1], COLOR_NAMES)
            _check_names("combinations", words[1:], SHAPE_NAMES)


@dataclasses.dataclass(frozen=True)
class CaptionSettings(Settings):
    constructions: Weights = dataclasses.field(default_factory=lambda: {"existential": 1.0})
    clauses: Weights = dataclasses.field(default_factory=lambda: {"existential": 1.0})
    false_captions: Weights = dataclasses.field(default_factory=lambda: {"second_world": 1.0})
    omit_color: Rate = 0.0
    omit_shape: Rate = 0.0
    negation: Rate = 0.0  # how often a relation is negated
    paired: bool = False

    def __post_init__(self) -> None:
        simple = [name for name, entry in CONSTRUCTIONS.items() if entry.family != "logical"]
        for key, known in (
            ("constructions", CONSTRUCTION_NAMES),
            ("clauses", simple),
            ("false_captions", FALSE_KINDS),
        ):
            weights = getattr(self, key)
            _check_names(key, list(weights), known)
            if not any(weights.values()):
                raise ValueError(f"{key} needs a weight above 0")


@dataclasses.dataclass(frozen=True)
class DatasetConfig(Settings):
    worlds: WorldSettings = dataclasses.field(default_factory=WorldSettings)
    withheld: Withheld = dataclasses.field(default_factory=Withheld)
    captions: CaptionSettings = dataclasses.field(default_factory=CaptionSettings)

    def __post_init__(self) -> None:
        for color, shape in map(str.split, self.withheld.combinations):
            if color not in self.worlds.colors or shape not in self.worlds.shapes:
                raise ValueError(f"'{color} {shape}' is withheld, but worlds has no such object")
        if not self.combinations():
            raise ValueError("every combination of colour and shape is withheld; leave some")
        if not self.counts("train"):
            raise ValueError("every number of objects is withheld; leave some")

    def counts(self, split: str) -> list[int]:
        """The numbers of objects that a split's worlds have."""
        if split == "test" and self.withheld.counts:
            return sorted(set(self.withheld.counts))
        fewest, most = self.worlds.objects
        return [count for count in range(fewest, most + 1) if count not in self.withheld.counts]

    def combinations(self, withheld: bool = False) -> list[tuple[int, int]]:
        """The colours and shapes that training has, or those that it lacks, as indices."""
        lacking = [combination.split() for combination in self.withheld.combinations]
        return [
            (COLOR_NAMES.index(color), SHAPE_NAMES.index(shape))
            for color in self.worlds.colors
            for shape in self.worlds.shapes
            if ([color, shape] in lacking) == withheld
        ]

    @property
    def max_objects(self) -> int:
        return max(self.counts("train") + self.counts("test"))


def weights_of(names: Iterable[str], weights: Weights) -> list[float]:
    """In the order of `names`, so that the order of a file's keys changes no example."""
    return [weights.get(name, 0.0) for name in names]


def _check_names(key: str, names: Sequence[str], known: Sequence[str]) -> None:
    if not names:
        raise ValueError(f"{key} is empty; choose from {', '.join(known)}")
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            remedy = f"did you mean '{nearest[0]}'?" if nearest else f"use {', '.join(known)}"
            raise ValueError(f"{key} has the unknown '{name}'; {remedy}")
        if names.count(name) > 1:
            raise ValueError(f"{key} has '{name}' twice; remove one")

"""What a data set's YAML file can say."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from tfdegen.formats.schema import Settings
from tfdegen.shapeworld.generation.proposals import CONSTRUCTION_NAMES, CONSTRUCTIONS
from tfdegen.shapeworld.language.paraphrase import PLAIN, RULES
from tfdegen.shapeworld.meaning.edits import FALSE_KINDS
from tfdegen.shapeworld.world.shapes import COLOR_NAMES, SHAPE_NAMES

Rate = Annotated[float, Field(ge=0, le=1)]
Weights = Mapping[str, Annotated[float, Field(ge=0)]]
ObjectCount = Annotated[int, Field(ge=1, le=40)]
Length = Annotated[float, Field(gt=0, le=1)]
Distortion = Annotated[float, Field(ge=1.2, le=10)]
Pixels = Annotated[float, Field(ge=0, le=100)]
Contrast = Annotated[float, Field(gt=0, le=10)]
Quality = Annotated[int, Field(ge=1, le=100)]

TEXTURES = ("plain", "stripes", "checks", "spots")
DOT_LAYOUTS = ("scattered", "scattered_pairs", "mixed_columns", "sorted_columns")
MOST_DOTS = 10  # of one colour
# The constructions that can do without colour words.
_COLORLESS = ("existential", "spatial", "size", "proximity", "and", "or", "if", "iff")


@dataclasses.dataclass(frozen=True)
class WorldSettings(Settings):
    # The fewest and the most objects in a scene.
    objects: tuple[ObjectCount, ObjectCount] = (1, 4)
    # The shapes that are drawn.
    shapes: tuple[str, ...] = SHAPE_NAMES
    # Their colours.
    colors: tuple[str, ...] = COLOR_NAMES
    # An object's least and greatest width, as a share of the image's.
    size: tuple[Length, Length] = (0.15, 0.3)
    # The range of width over height, for rectangles and ellipses.
    distortion: tuple[Distortion, Distortion] = (2.0, 3.0)
    # How far a colour may move towards black or white.
    shade: Annotated[float, Field(ge=0, le=0.8)] = 0.4
    # Whether objects are turned at random.
    rotation: bool = True
    # The most that two objects share, as a fraction of the smaller, estimated from 64 points.
    # Objects of one colour do not overlap.
    overlap: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    # The least distance between objects, where there is no overlap.
    gap: Rate = 0.0
    # The least difference between a pair's gaps in x and in y; it keeps pairs off the diagonals.
    alignment: Rate = 0.0
    # How often an object is placed against an earlier one.
    stacking: Rate = 0.0
    # How often it takes an earlier object's colour, and its shape.
    repetition: Rate = 0.0
    # Pixels on a side.
    resolution: Annotated[int, Field(ge=8, le=4096)] = 64
    # The deviation of Gaussian pixel noise, with white as 1. Each image takes one of 2²¹ windows on
    # a fixed sequence.
    noise: Rate = 0.0

    def __post_init__(self) -> None:
        check_names("shapes", self.shapes, SHAPE_NAMES)
        check_names("colors", self.colors, COLOR_NAMES)
        _check_ranges(self, "objects", "size", "distortion")
        if self.overlap and self.gap:
            raise ValueError("objects cannot both overlap and keep a gap; set one of them to 0")
        if self.stacking and not self.overlap:
            raise ValueError("stacking needs an overlap above 0")


@dataclasses.dataclass(frozen=True)
class Appearance(Settings):
    # A folder of transparent PNG files to draw in place of shapes: `Ice_cream.png` is "an ice
    # cream".
    clip_art: str | None = None
    # Which of those pictures, at most eight; by default, all.
    names: tuple[str, ...] = ()
    # The irregular ones, as in `{mouse: mice}`.
    plurals: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # Whether a picture takes its object's colour. If not, `captions.omit_color` must be 1.
    tint: bool = True
    # Each object takes one of these: `plain`, `stripes`, `checks` or `spots`.
    textures: tuple[str, ...] = ("plain",)
    # The range from which each image draws a Gaussian blur's deviation, in pixels.
    blur: tuple[Pixels, Pixels] | None = None
    # The same for a factor on its contrast.
    contrast: tuple[Contrast, Contrast] | None = None
    # The same for the quality at which it is compressed.
    jpeg_quality: tuple[Quality, Quality] | None = None

    def __post_init__(self) -> None:
        check_names("textures", self.textures, TEXTURES)
        _check_ranges(self, "blur", "contrast", "jpeg_quality")
        if not self.clip_art and (self.names or self.plurals or not self.tint):
            raise ValueError("names, plurals and tint need clip_art")
        if self.names:
            check_names("names", self.names, self.names)
            check_names("plurals", list(self.plurals or self.names), self.names)
        if not all(
            text.replace(" ", "").isalpha() and text.islower() for text in self.plurals.values()
        ):
            raise ValueError("write each of plurals in lower-case letters")


@dataclasses.dataclass(frozen=True)
class Dots(Settings):
    """The displays of the "most" experiment, in place of ordinary worlds."""

    # The two colours. With any `dots`, displays of dots take the place of ordinary scenes.
    colors: tuple[str, str] = ("blue", "yellow")
    # How the dots lie.
    layouts: tuple[str, ...] = DOT_LAYOUTS
    # How often the colours' areas are equal, and not their mean dots.
    area_controlled: Rate = 0.5

    def __post_init__(self) -> None:
        check_names("colors", self.colors, COLOR_NAMES)
        check_names("layouts", self.layouts, DOT_LAYOUTS)


@dataclasses.dataclass(frozen=True)
class Withheld(Settings):
    # Objects, such as `red triangle`, that only the `withheld` split has.
    combinations: tuple[str, ...] = ()
    # Numbers of objects that only `test` has.
    counts: tuple[ObjectCount, ...] = ()
    # Paraphrases that only `test` has.
    phrasings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _check_phrasings(self.phrasings)
        for combination in self.combinations:
            words = combination.split()
            if len(words) < 2:
                raise ValueError(f"'{combination}' must be a colour and a shape: 'red triangle'")
            check_names("combinations", words[:1], COLOR_NAMES)


@dataclasses.dataclass(frozen=True)
class CaptionSettings(Settings):
    # The weight of each construction.
    constructions: Weights = dataclasses.field(default_factory=lambda: {"existential": 1.0})
    # The same, for the clauses of `and`, `or`, `if` and `iff`.
    clauses: Weights = dataclasses.field(default_factory=lambda: {"existential": 1.0})
    # How often each kind of false caption is tried.
    false_captions: Weights = dataclasses.field(default_factory=lambda: {"second_world": 1.0})
    # The world that some false captions are true of: `independent`, or a `twin` that differs in
    # one object, which makes them nearly true.
    second_world: Literal["independent", "twin"] = "independent"
    # How often a noun phrase leaves out its colour: "a square".
    omit_color: Rate = 0.0
    # How often it leaves out its shape: "a red shape".
    omit_shape: Rate = 0.0
    # How often a relation is negated.
    negation: Rate = 0.0
    # Examples 2k and 2k + 1 show one caption, with a true and a false image.
    paired: bool = False
    # Of the captions.
    language: Literal["english", "german"] = "english"
    # The weight of each paraphrase; by default, captions are plain.
    phrasings: Weights = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_phrasings(list(self.phrasings))
        simple = [name for name, entry in CONSTRUCTIONS.items() if entry.family != "logical"]
        for key, known in (
            ("constructions", CONSTRUCTION_NAMES),
            ("clauses", simple),
            ("false_captions", FALSE_KINDS),
        ):
            weights = getattr(self, key)
            check_names(key, list(weights), known)
            if not any(weights.values()):
                raise ValueError(f"{key} needs a weight above 0")


@dataclasses.dataclass(frozen=True)
class DatasetConfig(Settings):
    worlds: WorldSettings = dataclasses.field(default_factory=WorldSettings)
    withheld: Withheld = dataclasses.field(default_factory=Withheld)
    captions: CaptionSettings = dataclasses.field(default_factory=CaptionSettings)
    appearance: Appearance = dataclasses.field(default_factory=Appearance)
    dots: Dots | None = None

    def __post_init__(self) -> None:
        self._check_parts_agree()
        # Until its folder has been listed, clip art has no names to check against.
        if self.appearance.clip_art and not self.appearance.names:
            return
        for color, shape in self._withheld_pairs():
            check_names("withheld.combinations", [shape], self.appearance.names or SHAPE_NAMES)
            if color not in self.worlds.colors or shape not in self._shapes():
                raise ValueError(f"'{color} {shape}' is withheld, but worlds has no such object")
        if not self.combinations():
            raise ValueError("every combination of colour and shape is withheld; leave some")
        if not self.counts("train"):
            raise ValueError("every number of objects is withheld; leave some")

    def _check_parts_agree(self) -> None:
        captions, appearance = self.captions, self.appearance
        if captions.language != "english" and (self.phrasings() or appearance.clip_art):
            raise ValueError("phrasings and clip_art are for English; remove captions.language")
        if seen := [name for name in self.withheld.phrasings if captions.phrasings.get(name)]:
            raise ValueError(f"'{seen[0]}' is withheld; remove it from captions.phrasings")
        if appearance.clip_art and (self.worlds.overlap or self.worlds.shapes != SHAPE_NAMES):
            raise ValueError("with clip_art, leave worlds.shapes out and worlds.overlap at 0")
        named = [*captions.constructions, *captions.clauses]
        if not appearance.tint and (captions.omit_color < 1 or set(named) - set(_COLORLESS)):
            raise ValueError(
                "untinted pictures have no colour to name; set captions.omit_color to 1, and use "
                f"only {', '.join(_COLORLESS)}"
            )
        others = self.withheld != Withheld() or captions.paired or appearance.clip_art
        if self.dots and (others or list(captions.constructions) != ["proportion"]):
            raise ValueError(
                "dots needs captions.constructions: {proportion: 1}, and nothing withheld, paired "
                "or from clip art"
            )

    def _shapes(self) -> dict[str, int]:
        """The index of each kind of object. Pictures take the shapes' places in order."""
        names = self.appearance.names or SHAPE_NAMES
        return {name: names.index(name) for name in self.appearance.names or self.worlds.shapes}

    def _withheld_pairs(self) -> list[list[str]]:
        return [" ".join(each.split()).split(" ", 1) for each in self.withheld.combinations]

    def phrasings(self, split: str | None = None) -> dict[str, float]:
        """The weights of a split's phrasings, or of every split's. None at all means plain."""
        withheld = dict.fromkeys(self.withheld.phrasings, 1.0)
        seen = {name: weight for name, weight in self.captions.phrasings.items() if weight}
        weights = seen | withheld if split is None else (split == "test" and withheld) or seen
        return dict(sorted(weights.items()))

    def counts(self, split: str) -> list[int]:
        """The numbers of objects that a split's worlds have."""
        if split == "test" and self.withheld.counts:
            return sorted(set(self.withheld.counts))
        fewest, most = self.worlds.objects
        return [count for count in range(fewest, most + 1) if count not in self.withheld.counts]

    def combinations(self, withheld: bool = False) -> list[tuple[int, int]]:
        """The colours and shapes that training has, or those that it lacks, as indices."""
        unseen, shapes = self._withheld_pairs(), self._shapes()
        return [
            (COLOR_NAMES.index(color), index)
            for color in self.worlds.colors
            for shape, index in shapes.items()
            if ([color, shape] in unseen) == withheld
        ]

    def withheld_but_shown_by(self, other: DatasetConfig) -> list[str]:
        """The combinations and counts that this withholds, and that `other` trains on."""
        names = other.appearance.names or SHAPE_NAMES
        shown = [[COLOR_NAMES[color], names[shape]] for color, shape in other.combinations()]
        counts = set(self.withheld.counts).intersection(other.counts("train"))
        if other.dots:
            shown = [[color, "circle"] for color in other.dots.colors]
            counts = set(self.withheld.counts).intersection(range(3, other.max_objects + 1))
        combinations = [" ".join(pair) for pair in self._withheld_pairs() if pair in shown]
        return combinations + [f"{count} objects" for count in sorted(counts)]

    @property
    def max_objects(self) -> int:
        if self.dots:
            return 2 * MOST_DOTS - 1
        return max(self.counts("train") + self.counts("test"))


def weights_of(names: Iterable[str], weights: Weights) -> list[float]:
    """In the order of `names`, so that the order of a file's keys changes no example."""
    return [weights.get(name, 0.0) for name in names]


def _check_ranges(settings: Settings, *keys: str) -> None:
    for key in keys:
        low, high = getattr(settings, key) or (0, 0)
        if low > high:
            raise ValueError(f"{key} is [least, most]; write [{high}, {low}]")


def _check_phrasings(phrasings: Sequence[str]) -> None:
    for phrasing in phrasings:
        if phrasing != PLAIN:
            check_names("phrasings", phrasing.split("+"), list(RULES))


def check_names(key: str, names: Sequence[str], known: Sequence[str]) -> None:
    if not names:
        raise ValueError(f"{key} is empty; choose from {', '.join(known)}")
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            remedy = f"did you mean '{nearest[0]}'?" if nearest else f"use {', '.join(known)}"
            raise ValueError(f"{key} has the unknown '{name}'; {remedy}")
        if names.count(name) > 1:
            raise ValueError(f"{key} has '{name}' twice; remove one")

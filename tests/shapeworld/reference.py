"""A plain, two-valued evaluator of generated sentences against world records.

It shares no code with the package: it reads the words with regular expressions, has no margins,
and draws overlaps with Pillow. A generated label must be so plain that this agrees with it.
"""

import math
import operator
import re
from fractions import Fraction

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.generate import outline

COLORS = ["red", "green", "blue", "yellow", "magenta", "cyan", "gray"]
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
NUMBER = {word: value for value, word in enumerate([*NUMBERS.split(), "fifteen"])}
COMPARATOR = {
    "not exactly": operator.ne,
    "exactly": operator.eq,
    "fewer than": operator.lt,
    "less than": operator.lt,
    "more than": operator.gt,
    "at most": operator.le,
    "at least": operator.ge,
}
FRACTION = {
    "a quarter": "1/4",
    "a third": "1/3",
    "half": "1/2",
    "two thirds": "2/3",
    "three quarters": "3/4",
}
ANY_NUMBER, ANY_COMPARATOR, ANY_FRACTION = ("|".join(t) for t in (NUMBER, COMPARATOR, FRACTION))


def polygon(entity, side):
    size, shape = entity["shape"]["size"], entity["shape"]["name"]
    center = complex(entity["center"]["x"], entity["center"]["y"])
    return outline(shape, center, size["x"], size["y"], entity["rotation"], side)


def mask(entity, side=256):
    image = Image.new("1", (side, side))
    ImageDraw.Draw(image).polygon(polygon(entity, side), 1)
    return np.asarray(image)


def area(entity):
    x, y = np.array(polygon(entity, 1)).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def distance(a, b):
    return math.dist(a["center"].values(), b["center"].values())


def covers(a, b):
    if a["id"] < b["id"] or distance(a, b) > 0.4:
        return False
    first, second = mask(a), mask(b)
    return (first & second).sum() > 0.06 * max(first.sum(), second.sum())


SCORES = {
    "to the left of|left|leftmost": lambda e: -e["center"]["x"],
    "to the right of|right|rightmost": lambda e: e["center"]["x"],
    "above|upper|uppermost": lambda e: -e["center"]["y"],
    "below|lower|lowermost": lambda e: e["center"]["y"],
    "darker than|darker|darkest": lambda e: -e["color"]["shade"],
    "lighter than|lighter|lightest": lambda e: e["color"]["shade"],
    "smaller than|smaller|smallest": lambda e: -area(e),
    "bigger than|bigger|biggest": area,
}
SCORE = {word: score for words, score in SCORES.items() for word in words.split("|")}
RELATION = {
    **{w.split("|")[0]: lambda a, b, s=score: s(a) > s(b) for w, score in SCORES.items()},
    "behind": lambda a, b: covers(b, a),
    "in front of": covers,
    "the same shape as": lambda a, b: a["shape"]["name"] == b["shape"]["name"],
    "a different shape from": lambda a, b: a["shape"]["name"] != b["shape"]["name"],
    "the same color as": lambda a, b: a["color"]["name"] == b["color"]["name"],
    "a different color from": lambda a, b: a["color"]["name"] != b["color"]["name"],
}


def kind(words, entities):
    for word in words.split():
        if word in COLORS:
            entities = [e for e in entities if e["color"]["name"] == word]
        elif word not in ("a", "an", "shape", "shapes"):
            name = "cross" if word.startswith("cross") else word.removesuffix("s")
            assert name in "square rectangle triangle pentagon cross semicircle ellipse", words
            entities = [e for e in entities if e["shape"]["name"] == name]
    return entities


def phrase(words, entities):
    if m := re.fullmatch(r"the (.+) (closer|closest|farther|farthest) \w+ (the .+)", words):
        (anchor,), candidates = phrase(m[3], entities), kind(m[1], entities)
        assert len(candidates) == 2 or (len(candidates) > 2 and m[2].endswith("est"))
        choose = min if m[2].startswith("clos") else max
        return [choose(candidates, key=lambda e: distance(e, anchor))]
    if (m := re.fullmatch(r"the (\w+) (.+)", words)) and m[1] in SCORE:
        candidates = kind(m[2], entities)
        assert len(candidates) == 2 or (len(candidates) > 2 and m[1].endswith("st"))
        return [max(candidates, key=SCORE[m[1]])]
    if words.startswith("the "):
        (only,) = kind(words[4:], entities)
        return [only]
    return kind(words, entities)


def holds(predicate, entity, entities):
    others = [e for e in entities if e is not entity]
    if predicate.startswith("not "):
        return not holds(predicate[4:], entity, entities)
    if m := re.fullmatch(r"(closer to|farther from) (.+) than (.+) is", predicate):
        (anchor,) = phrase(m[2], entities)
        compare = operator.lt if m[1] == "closer to" else operator.gt
        rivals = [e for e in kind(m[3], others) if e is not anchor]
        return entity is not anchor and any(
            compare(distance(entity, anchor), distance(rival, anchor)) for rival in rivals
        )
    for words, related in RELATION.items():
        if predicate.startswith(words + " "):
            named = phrase(predicate[len(words) + 1 :], entities)
            return any(related(entity, other) for other in named if other is not entity)
    return bool(kind(predicate, [entity]))


def clause(words, entities):
    if words.startswith("there is "):
        said = words.removeprefix("there is ")
        return bool(kind(said.removeprefix("no "), entities)) != said.startswith("no ")
    subject, predicate = re.split(r" is | are ", words, maxsplit=1)

    def count(noun):
        return sum(holds(predicate, entity, entities) for entity in kind(noun, entities))

    def share(noun):
        return Fraction(count(noun), len(kind(noun, entities)))

    if m := re.fullmatch(rf"({ANY_COMPARATOR}) (half |twice |)as many (.+) as (.+)", subject):
        return COMPARATOR[m[1]](count(m[3]), {"half ": 0.5, "": 1, "twice ": 2}[m[2]] * count(m[4]))
    if m := re.fullmatch(rf"({ANY_COMPARATOR}) ({ANY_FRACTION}) of the (.+)", subject):
        return COMPARATOR[m[1]](share(m[3]), Fraction(FRACTION[m[2]]))
    if m := re.fullmatch(rf"({ANY_COMPARATOR}) ({ANY_NUMBER}) (?:of the (\w+) )?(.+)", subject):
        total = not m[3] or len(kind(m[4], entities)) == NUMBER[m[3]]
        return total and COMPARATOR[m[1]](count(m[4]), NUMBER[m[2]])
    if m := re.fullmatch(rf"(?:({ANY_NUMBER}) )?(more|fewer) (.+) than (.+)", subject):
        excess = (count(m[3]) - count(m[4])) * (1 if m[2] == "more" else -1)
        return excess == NUMBER[m[1]] if m[1] else excess > 0
    if m := re.fullmatch(r"(no|most|all|every|not all) (.+)", subject):
        part = share(m[2])
        return {"no": part == 0, "most": part > 0.5, "not all": part < 1}.get(m[1], part == 1)
    return any(holds(predicate, entity, entities) for entity in phrase(subject, entities))


def is_true(sentence, world):
    words, entities = sentence.lower().removesuffix("."), world["entities"]
    for pattern, combine in (
        (r"(.+) if and only if (.+)", operator.eq),
        (r"if (.+) then (.+)", operator.le),
        (r"(.+) and (.+)", operator.and_),
        (r"(.+) or (.+)", operator.or_),
    ):
        if m := re.fullmatch(pattern, words):
            return combine(clause(m[1], entities), clause(m[2], entities))
    return clause(words, entities)


def world(*objects):
    """A record from "colour shape x y [half-width [shade]]" strings."""
    entities = []
    for number, line in enumerate(objects):
        color, shape, *numbers = line.split()
        x, y, size, shade = [*map(float, numbers), *[0.06, 0][len(numbers) - 2 :]]
        entities.append(
            {
                "id": number,
                "shape": {"name": shape, "size": {"x": size, "y": size}},
                "color": {"name": color, "shade": shade},
                "center": {"x": x, "y": y},
                "rotation": 0,
            }
        )
    return {"entities": entities}

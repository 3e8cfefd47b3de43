"""What a reader must know of a language's words, to understand sentences that do not parse."""

from collections.abc import Mapping
from typing import NamedTuple


class WordClasses(NamedTuple):
    """Lemmas by class, with spaces between. The colours, shapes and relations are the grammar's."""

    indefinite: str = ""
    definite: str = ""
    determiner: str = ""  # any other word that can stand in an article's place
    no: str = ""
    negation: str = ""
    verb: str = ""
    there: str = ""
    conjunction: str = ""
    particle: str = ""  # the small words of a relation, such as "of" and "than"
    preposition: str = ""  # the others, whose meaning is not checked
    hedge: str = ""  # a sentence with one of these asserts less than its parts say
    pronoun: str = ""
    thing: str = ""  # a noun for any object
    something: str = ""  # one that takes no article
    things: str = ""
    frame: str = ""  # a noun for the picture or a part of it
    # Other words for colours, shapes and relations: "a|b" to the names of those that they fit.
    synonyms: Mapping[str, str] = {}
    # Whether these are enough to tell a well-formed sentence outside the grammar.
    reads_freely: bool = False


ENGLISH_CLASSES = WordClasses(
    indefinite="a",
    definite="the",
    determiner="another this that these those its their his her my our your some any both",
    no="no without",
    negation="not",
    verb="is are was were",
    there="there",
    conjunction="and but while",
    particle="to of than as from in",
    preposition="on at with by against near beside between inside within around into among",
    hedge="or if either neither nor unless all every each most only more fewer less least "
    "few several many half third thirds quarter quarters twice closer closest farther farthest "
    "maybe perhaps",
    pronoun="it they them",
    thing="shape object thing figure",
    something="something anything",
    things="shapes objects things figures ones",
    frame="image picture photo photograph scene background backdrop screen frame canvas corner "
    "center centre middle edge surface border",
    synonyms={
        "purple|violet|fuchsia": "magenta",
        "pink": "magenta red",
        "turquoise|teal|aqua": "cyan",
        "light blue|sky blue": "cyan blue",
        "white|silver": "gray",
        "lime": "green",
        "navy": "blue",
        "olive|gold": "yellow",
        "maroon|crimson": "red",
        "orange|brown|black|beige": "color",
        "oval|elliptical": "ellipse",
        "ball|dot|disc|disk|circular|sphere": "circle",
        "half circle|semi circle|half moon|semicircular": "semicircle",
        "plus|plus sign|x": "cross",
        "diamond": "square",
        "box|block|cube": "square rectangle",
        "bar|rectangular": "rectangle",
        "triangular": "triangle",
        "hexagon|octagon|star|heart|arrow|trapezoid|ring": "shape",
        "over|on top|atop|higher": "above",
        "under|beneath|underneath": "below",
        "left side": "left_of",
        "right side": "right_of",
        "brighter": "lighter",
    },
    reads_freely=True,
)
GERMAN_CLASSES = WordClasses(
    indefinite="ein",
    definite="der",
    no="kein",
    negation="nicht",
    verb="ist sind gibt",
    there="es",
    conjunction="und",
    particle="von als wie",
    hedge="oder wenn alle jed meisten mehr weniger höchstens mindestens hälfte drittel viertel",
    thing="form",
    things="formen",
)

"""Captions as DMRS graphs and MRS structures, and as sentences from the ACE generator."""

import contextlib
import functools
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from delphin import ace, dmrs, mrs
from delphin.codecs import simplemrs

from tfdegen.errors import UserError
from tfdegen.shapeworld.language.english import ENGLISH
from tfdegen.shapeworld.language.grammar import Grammar
from tfdegen.shapeworld.meaning.sentences import CONNECTIVES, Compound
from tfdegen.shapeworld.meaning.tree import Caption, Skeleton


def to_dmrs(caption: Caption) -> dmrs.DMRS:
    """A caption's graph, in the predicates of the English Resource Grammar.

    >>> [node.predicate for node in to_dmrs(ENGLISH.parse("A square is red.")).nodes]
    ['_square_n_of', '_a_q', '_red_a_1']
    """
    graph, first = Skeleton(), dmrs.FIRST_NODE_ID
    head = caption.skeleton(graph)
    nodes = [
        dmrs.Node(first + number, predicate, sort, properties, constant)
        for number, (predicate, sort, properties, constant) in enumerate(graph.nodes)
    ]
    links = [dmrs.Link(first + start, first + end, *label) for start, end, *label in graph.links]
    return dmrs.DMRS(first + head.top, first + head.event, nodes, links)


def to_mrs(caption: Caption) -> mrs.MRS:
    """The same meaning as `to_dmrs` gives, in the form that ACE reads."""
    return mrs.from_dmrs(to_dmrs(caption))


@contextlib.contextmanager
def ace_realizer(image: Path, grammar: Grammar = ENGLISH) -> Iterator[Callable[[Caption], str]]:
    """Runs the ACE generator.

    Args:
        image: the English Resource Grammar of 2025, compiled by ACE.
        grammar: reads ACE's sentences back, since some of them are not English or mean otherwise.

    Yields:
        A function from a caption to the first of ACE's sentences that reads as that caption.
    """
    if not image.is_file():
        raise UserError(f"there is no grammar image {image}; compile one with `ace -G`")
    if not shutil.which("ace"):
        raise UserError(
            "the program `ace` is not on the PATH; install it, or use --realizer=builtin"
        )

    @functools.lru_cache(maxsize=2**14)
    def say(caption: Caption) -> str:
        response = generator.interact(simplemrs.encode(to_mrs(caption)))
        # A whole reply ends with a note. PyDelphin takes a dead process's silence for no sentences.
        if not response["NOTES"]:
            raise ace.ACEProcessError
        results = response.results()
        sentences, ours = [result["SENT"] for result in results], grammar.realize(caption)
        for sentence in sentences:
            if grammar.parse(sentence) == grammar.parse(ours):
                return sentence
        if sentences:
            problem = f"none of ACE's sentences, such as '{sentences[0]}', reads as '{ours}'; "
        elif isinstance(caption, Compound) and CONNECTIVES[caption.connective].scopal:
            problem = f"ACE generated nothing for '{ours}'; compile the ERG of 2025, or "
        else:
            problem = f"ACE generated nothing for '{ours}'; add its words to the lexicon, or "
        raise UserError(f"{image}: {problem}use --realizer=builtin")

    try:
        # ACE's notes on every sentence would bury the progress bar.
        with ace.ACEGenerator(image, tsdbinfo=False, stderr=subprocess.DEVNULL) as generator:
            yield say
    except ace.ACEProcessError, subprocess.CalledProcessError, BrokenPipeError:
        raise UserError(f"ACE stopped; check that this version of it compiled {image}") from None

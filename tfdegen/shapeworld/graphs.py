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
from tfdegen.shapeworld.language.english import realize
from tfdegen.shapeworld.meaning.tree import Caption, Skeleton


def to_dmrs(caption: Caption) -> dmrs.DMRS:
    graph, first = Skeleton(), dmrs.FIRST_NODE_ID
    head = caption.skeleton(graph)
    nodes = [
        dmrs.Node(first + number, predicate, sort, properties, constant)
        for number, (predicate, sort, properties, constant) in enumerate(graph.nodes)
    ]
    links = [dmrs.Link(first + start, first + end, *label) for start, end, *label in graph.links]
    return dmrs.DMRS(first + head.top, first + head.event, nodes, links)


def to_mrs(caption: Caption) -> mrs.MRS:
    return mrs.from_dmrs(to_dmrs(caption))


@contextlib.contextmanager
def ace_realizer(grammar: Path) -> Iterator[Callable[[Caption], str]]:
    """Yields a function from a caption to the first sentence that ACE generates from its MRS."""
    if not grammar.is_file():
        raise UserError(f"there is no grammar image {grammar}; compile one with `ace -G`")
    if not shutil.which("ace"):
        raise UserError(
            "the program `ace` is not on the PATH; install it, or use --realizer=builtin"
        )

    @functools.lru_cache(maxsize=2**14)
    def say(caption: Caption) -> str:
        results = generator.interact(simplemrs.encode(to_mrs(caption))).results()
        if not results:
            raise UserError(
                f"ACE generated nothing for '{realize(caption)}' from {grammar}; add the missing "
                "words to its lexicon, or use --realizer=builtin"
            )
        return results[0]["SENT"]

    try:
        # ACE's notes on every sentence would bury the progress bar.
        with ace.ACEGenerator(
            grammar, cmdargs=["-n", "1"], tsdbinfo=False, stderr=subprocess.DEVNULL
        ) as generator:
            yield say
    except (ace.ACEProcessError, subprocess.CalledProcessError, BrokenPipeError):
        raise UserError(f"ACE stopped; check that this version of it compiled {grammar}") from None

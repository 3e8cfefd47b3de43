"""Checks the scoring of content against people's captions, with a control for each figure.

python -m benchmarks.content Flickr8k.token.txt
"""

import collections
import random
import sys
from pathlib import Path

import numpy as np

from tfdegen.scoring.captions.concepts import against_references
from tfdegen.scoring.content import CONCEPT_SCORES, Content
from tfdegen.shapeworld import Worlds, judge

_PHOTOGRAPHS = 1000


def _accepted(sentences: list[str]) -> float:
    verdicts = judge(sentences, Worlds.empty(len(sentences), 1), free=True)
    return 1 - verdicts.count("ungrammatical") / len(sentences)


def _means(contents: list[Content]) -> str:
    columns = Content.columns(contents)
    concepts = np.array([columns[f"concepts_{score}"] for score in CONCEPT_SCORES])
    shares = (concepts[:, concepts.any(axis=0)] / concepts.sum(axis=0)[concepts.any(axis=0)]).mean(
        1
    )
    return (
        f"{columns['correct_units'].mean():.2f} correct and {columns['wrong_units'].mean():.2f} "
        f"wrong units; of {concepts.sum(axis=0).mean():.1f} concepts, "
        + ", ".join(f"{share:.0%} {s}" for share, s in zip(shares, CONCEPT_SCORES, strict=True))
    )


def main(token_file: Path) -> None:
    by_image, draws = collections.defaultdict(list), random.Random(0)
    for line in token_file.read_text(encoding="utf-8").splitlines():
        name, caption = line.split("\t")
        by_image[name.partition("#")[0]].append(caption)
    captions = [
        draws.sample(each, len(each)) for each in draws.sample([*by_image.values()], _PHOTOGRAPHS)
    ]
    own = [each[0] for each in captions]
    for name, said in (("A fifth person", own), ("Another picture's", own[1:] + own[:1])):
        pairs = zip(said, captions, strict=True)
        print(f"{name}: {_means([against_references(text, each[1:]) for text, each in pairs])}")
    words = [text.rstrip(" .").split() for text in own]
    shuffled = [" ".join(draws.sample(each, len(each))) for each in words]
    print(f"Well-formed: {_accepted(own):.1%} as written, {_accepted(shuffled):.1%} shuffled")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

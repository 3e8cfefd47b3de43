"""Any model that describes pictures, with a naming network to say its words aloud."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tfdegen.data import nouns
from tfdegen.data.splits import Batch, Data
from tfdegen.errors import UserError
from tfdegen.lesion import Condition, Lesion, Lesions, Site
from tfdegen.lesion.draws import key_of
from tfdegen.models.model import Model, Outputs
from tfdegen.scoring.naming import lexicon, paraphasias

# The pronouncer's sites begin so. Its others have names that a captioner has too.
_PREFIX = "sound_"
# A token's one word, with any punctuation round it.
_TOKEN = re.compile(r"(\W*)([A-Za-z][A-Za-z'-]*?)(\W*)")
_NO_ERROR = "-"


class Pronounced(Model):
    """A lesion at `sound_form` or `sound_plan` turns its captions into jargon.

    `describe` gains two outputs, each with a token for each of the caption's: `intended`, and
    `paraphasias`, which is CHAT's code for the error, or "-".

    Args:
        speaker: chooses the words.
        pronouncer: a run of the naming task.
    """

    def __init__(self, speaker: Model, pronouncer: Model) -> None:
        if "describe" not in speaker.abilities:
            raise UserError(f"{speaker.name} says no sentences; leave out --pronouncer")
        if "pronounce" not in pronouncer.abilities:
            raise UserError(f"{pronouncer.name} cannot pronounce; give a run of clinic/naming")
        self._speaker, self._pronouncer = speaker, pronouncer
        self.name, self.temperature = speaker.name, speaker.temperature
        self.abilities, self.vocabulary = {"describe": True}, speaker.vocabulary

    @property
    def data(self) -> Data:
        return self._speaker.data

    def sites(self) -> dict[str, Site]:
        own = self._pronouncer.sites().items()
        return self._speaker.sites() | {
            name: site for name, site in own if name.startswith(_PREFIX)
        }

    def identity(self) -> dict[str, Any]:
        return self._speaker.identity() | {"pronouncer": self._pronouncer.identity()}

    def notes(self) -> list[str]:
        return self._speaker.notes()

    def traits(self) -> dict[str, Any]:
        return self._speaker.traits()

    def training_sentences(self) -> Sequence[str]:
        return self._speaker.training_sentences()

    def twins(self, split: str) -> list[int]:
        return self._speaker.twins(split)

    def predict(
        self, ability: str, stimuli: Iterable[Batch], lesions: Lesions = None, beam_size: int = 1
    ) -> Outputs:
        condition, keys = Condition.of(lesions), list[int]()

        def noted() -> Iterator[Batch]:
            for batch in stimuli:
                examples = batch["keys"] if "keys" in batch else batch["images"]
                keys.extend(key_of(np.asarray(each).tobytes()) for each in examples)
                yield batch

        speaker = copy.copy(self._speaker)
        speaker.temperature = self.temperature
        of_sound = [each for each in condition.active if each.site.startswith(_PREFIX)]
        # An intact lesion stays in each one's place, as the first names the speaker who samples.
        of_words = [Lesion(seed=each.seed) if each in of_sound else each for each in condition]
        outputs = speaker.predict(ability, noted(), of_words, beam_size)
        return outputs | self._say(outputs["caption"], keys, of_sound)

    def _say(self, captions: np.ndarray, keys: list[int], lesions: list[Lesion]) -> Outputs:
        tokens = [caption.split() for caption in captions]
        said, codes = copy.deepcopy(tokens), [[_NO_ERROR] * len(each) for each in tokens]
        words = {
            (row, place): match
            for row, each in enumerate(tokens if lesions else [])
            for place, match in enumerate(map(_TOKEN.fullmatch, each))
            if match
        }
        sounds = [lexicon.pronounce(match[2]) for match in words.values()]
        stimuli = {
            "forms": nouns.encode(each[: nouns.SLOTS - 1] for each in sounds),
            "keys": np.array([key_of(keys[row], place) for row, place in words], np.int64),
        }
        heard: Iterable[str] = (
            self._pronouncer.predict("pronounce", [stimuli], lesions)["phonemes"] if words else []
        )
        for ((row, place), match), meant, found in zip(words.items(), sounds, heard, strict=True):
            # The end of a word that is too long for the plan is said as it is.
            whole = (*found.split(), *meant[nouns.SLOTS - 1 :])
            if code := paraphasias.code(match[2].lower(), whole):
                said[row][place] = match[1] + lexicon.spell(whole) + match[3]
                codes[row][place] = code
        columns = {"caption": said, "intended": tokens, "paraphasias": codes}
        texts = {
            name: np.array(list(map(" ".join, rows)), object) for name, rows in columns.items()
        }
        return texts if lesions else texts | {"caption": captions}

"""The model listens: how likely does it find people's sentences, and of which picture?"""

from collections.abc import Iterable, Sequence

import numpy as np

from tfdegen.data.splits import Batch, Data
from tfdegen.data.utterances import UtteranceData
from tfdegen.errors import UserError
from tfdegen.evaluations.describing import spoken_statements
from tfdegen.evaluations.evaluation import Evaluation, Predict, Statement, graded, register
from tfdegen.models import Model, Outputs
from tfdegen.scoring.answers import Answers


@register
class Perplexity(Evaluation):
    """The surprisal of each example's sentence. A language model also says one of its own."""

    name = "perplexity"
    abilities: tuple[str, ...] = ("surprisal",)
    headline = "perplexity"
    asks_in_order = True

    def __init__(self, data: Data, split: str, rows: np.ndarray) -> None:
        super().__init__(data, split, rows)
        if isinstance(data, UtteranceData):
            self.abilities = ("surprisal", "describe")

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        said = predict("describe", self.stimuli(places)) if "describe" in self.abilities else {}
        return said | predict("surprisal", self.stimuli(places, sentences=True))

    def human_sentences(self) -> Sequence[Sequence[str]]:
        return [[sentence] for sentence in self.data.sentences(self.split, self.rows)]

    def statements(self, answers: Answers) -> list[Statement]:
        if "caption" in answers:
            return spoken_statements(answers)
        pairs = zip(
            self.data.sentences(self.split, self.rows[answers.rows]),
            answers["surprisal"],
            strict=True,
        )
        return [(f"{nats:.1f} nats: {sentence}", None) for sentence, nats in pairs]


@register
class Listening(Perplexity):
    """A language model's perplexity alone, which is several times quicker."""

    name = "listening"
    data_type = UtteranceData

    def __init__(self, data: Data, split: str, rows: np.ndarray) -> None:
        Evaluation.__init__(self, data, split, rows)


@register
class Comprehension(Evaluation):
    """Sentence-picture matching: is a sentence likelier for its own picture than for the next?"""

    name = "comprehension"
    abilities = ("surprisal",)
    headline = "accuracy"
    asks_in_order = True
    _margin = "{:+.1f} nats"

    @classmethod
    def suits(cls, model: Model) -> bool:
        return super().suits(model) and not isinstance(model.data, UtteranceData)

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        if len(self.rows) < 2:
            raise UserError("comprehension needs at least two pictures; raise --count")
        others = self.stimuli((places + 1) % len(self.rows))
        pairs = zip(self.stimuli(places, sentences=True), others, strict=True)
        mismatched = ({**other, "sentences": own["sentences"]} for own, other in pairs)
        own = self._fit(predict, self.stimuli(places, sentences=True))
        margin = own - self._fit(predict, mismatched)
        # A model that sees nothing must guess, and not always be wrong.
        return {"margin": margin, "right": np.where(margin == 0, places % 2 == 0, margin > 0)}

    def statements(self, answers: Answers) -> list[Statement]:
        sentences = self.data.sentences(self.split, self.rows[answers.rows])
        pairs = zip(answers["margin"], sentences, strict=True)
        texts = [f"{self._margin.format(margin)}: {text}" for margin, text in pairs]
        return graded(texts, answers["right"])

    def _fit(self, predict: Predict, stimuli: Iterable[Batch]) -> np.ndarray:
        return -predict("surprisal", stimuli)["surprisal"]


@register
class ScoredComprehension(Comprehension):
    """The same, for a model that gives a score to a sentence and a picture."""

    abilities = ("match",)
    _margin = "{:+.3f}"

    def _fit(self, predict: Predict, stimuli: Iterable[Batch]) -> np.ndarray:
        return predict("match", stimuli)["score"]

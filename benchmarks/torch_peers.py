"""Each job as a user would write it in PyTorch, with pycocoevalcap for the scores."""

import json
from pathlib import Path

import numpy as np
import torch
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from torch.nn import functional

from benchmarks import plain, timing
from benchmarks.timing import Materials, Timing

_POOLED_AFTER = (1, 3, 6, 9, 12)
_DECODING_BATCH = 500


def encode(materials: Materials) -> Timing:
    weights = [torch.from_numpy(array) for array in np.load(materials.arrays("vgg16")).values()]
    *convolutions, fc1, fc2 = zip(weights[::2], weights[1::2], strict=True)
    last = torch.channels_last
    convolutions = [
        (k.permute(3, 2, 0, 1).contiguous(memory_format=last), b) for k, b in convolutions
    ]

    @torch.inference_mode()
    def features(paths: list[Path]) -> torch.Tensor:
        values = torch.from_numpy(plain.load_pictures(paths)).permute(0, 3, 1, 2)
        for number, (kernel, bias) in enumerate(convolutions):
            values = functional.conv2d(values, kernel, bias, padding=1).relu_()
            values = functional.max_pool2d(values, 2) if number in _POOLED_AFTER else values
        values = values.permute(0, 2, 3, 1).flatten(1)
        for kernel, bias in (fc1, fc2):
            values = torch.addmm(bias, values, kernel).relu_()
        return values

    paths = materials.pictures
    answer = features(paths[:16])[:4].tolist()
    seconds = timing.repeat(lambda: [features(paths[n : n + 16]) for n in range(0, len(paths), 16)])
    return Timing(len(paths), seconds, answer)


class Captioner:
    """`torch.nn.GRU` has other equations than the paper's, so the cell is written out."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.arrays = arrays
        self.weights = {
            name: torch.tensor(array, requires_grad=True)
            for name, array in arrays.items()
            if "/" in name
        }

    def dense(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        return functional.linear(
            inputs, self.weights[f"{name}/kernel"].T, self.weights[f"{name}/bias"]
        )

    def project(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.dense("cell", functional.embedding(tokens, self.weights["embedding/table"]))

    def step(self, projected: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
        gates, candidate = projected.split(2 * state.shape[1], 1)
        update, reset = (
            torch.addmm(gates, state, self.weights["cell/gate_kernel"]).sigmoid().chunk(2, 1)
        )
        candidate = torch.addmm(
            candidate, reset * state, self.weights["cell/candidate_kernel"]
        ).tanh()
        return torch.lerp(candidate, state, update)

    def loss(
        self, features: torch.Tensor, previous: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        states = [self.dense("first_state", features).relu()]
        for projected in self.project(previous.T):
            states.append(self.step(projected, states[-1]))
        logits = self.dense("readout", torch.cat(states[1:]))
        return functional.cross_entropy(logits, targets.T.flatten(), ignore_index=plain.PADDING)

    @torch.inference_mode()
    def captions(self, count: int, rate: float) -> list[str]:
        features = torch.from_numpy(plain.normalize(self.arrays["features"][:count], self.arrays))
        captions = []
        for batch in features.split(_DECODING_BATCH):
            state, words = self.dense("first_state", batch).relu(), [torch.zeros(len(batch)).long()]
            for _ in range(plain.WIDTH - 1):
                state = functional.dropout(self.step(self.project(words[-1]), state), rate)
                words.append(self.dense("readout", state).argmax(1))
            captions += plain.spell(torch.stack(words[1:], 1).numpy(), self.arrays["words"])
        return captions


def train(materials: Materials, name: str) -> Timing:
    arrays = dict(np.load(materials.arrays(name)))
    network = Captioner(arrays)
    previous, targets = (
        torch.from_numpy(each).long() for each in plain.teacher_forcing(arrays["tokens"][:, 0])
    )
    columns = (torch.from_numpy(arrays["features"]), previous, targets)
    batches = list(zip(*(column.split(timing.BATCH) for column in columns), strict=True))
    optimizer = torch.optim.Adam(network.weights.values(), fused=True)

    def advance(batch: tuple[torch.Tensor, ...]) -> float:
        optimizer.zero_grad()
        loss = network.loss(*batch)
        loss.backward()
        optimizer.step()
        return loss.item()

    first = advance(batches[0])
    seconds = timing.repeat(lambda: list(map(advance, batches)))
    return Timing(int((targets != plain.PADDING).sum()), seconds, first)


def decode(materials: Materials, rate: str) -> Timing:
    network = Captioner(dict(np.load(materials.arrays("gru"))))
    intact = network.captions(_DECODING_BATCH, 0)
    seconds = timing.repeat(lambda: network.captions(timing.DECODED, float(rate)))
    return Timing(timing.DECODED, seconds, intact[:50])


def sweep(materials: Materials) -> Timing:
    """As `COCOEvalCap` does for each results file, but with the references tokenised only once."""
    rows = []

    def tokenized(texts: list[list[str]]) -> dict[int, list[str]]:
        entries = {n: [{"caption": text} for text in each] for n, each in enumerate(texts)}
        return PTBTokenizer().tokenize(entries)

    def table() -> None:
        references = tokenized(json.loads((materials.folder / "references.json").read_text()))
        for run in materials.captioners:
            network = Captioner(dict(np.load(materials.arrays(run.name))))
            for rate in timing.RATES:
                results = tokenized([[text] for text in network.captions(timing.SWEPT, rate)])
                scorers = (Bleu(4), Meteor(), Cider(), Rouge())
                bleu, meteor, cider, _ = (
                    each.compute_score(references, results)[0] for each in scorers
                )
                rows.append([bleu[3], meteor, float(cider)])

    seconds = timing.repeat(table, times=1)
    return Timing(len(rows), seconds, rows[0])

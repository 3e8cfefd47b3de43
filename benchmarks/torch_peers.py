"""Each job as a competent user would write it in PyTorch."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch.nn import functional

from benchmarks import plain, timing
from benchmarks.timing import Job, Materials

_POOLED_AFTER = (1, 3, 6, 9, 12)


def _vgg16(materials: Materials) -> Callable[[np.ndarray], np.ndarray]:
    dtype, last = getattr(torch, materials.precision), torch.channels_last
    weights = [torch.from_numpy(a).to(dtype) for a in np.load(materials.arrays("vgg16")).values()]
    layers = list(zip(weights[::2], weights[1::2], strict=True))
    convolutions = [
        (kernel.permute(3, 2, 0, 1).contiguous(memory_format=last), bias)
        for kernel, bias in layers[:-2]
    ]
    head = [(kernel.T.contiguous(), bias) for kernel, bias in layers[-2:]]

    @torch.inference_mode()
    def features(pictures: np.ndarray) -> np.ndarray:
        values = torch.from_numpy(pictures).to(dtype).permute(0, 3, 1, 2)
        for number, (kernel, bias) in enumerate(convolutions):
            values = functional.conv2d(values, kernel, bias, padding=1).relu_()
            values = functional.max_pool2d(values, 2) if number in _POOLED_AFTER else values
        values = values.permute(0, 2, 3, 1).flatten(1)
        for kernel, bias in head:
            values = functional.linear(values, kernel, bias).relu_()
        return values.float().numpy()

    return features


class Captioner:
    """`torch.nn.GRU` has other equations than the paper's, so the cell is written out.

    Args:
        arrays: a captioner's file of `Materials.arrays`.
        precision: of the weights.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], precision: str = timing.FLOAT32) -> None:
        self.arrays, self.dtype = arrays, getattr(torch, precision)
        self.weights = {
            name: torch.tensor(array, dtype=self.dtype, requires_grad=True)
            for name, array in arrays.items()
            if "/" in name
        }

    def dense(self, name: str, inputs: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.weights[f"{name}/bias"], inputs, self.weights[f"{name}/kernel"])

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
        self,
        features: torch.Tensor,
        previous: torch.Tensor,
        targets: torch.Tensor,
        lengths: torch.Tensor,
    ) -> torch.Tensor:
        states = [self.dense("first_state", features).relu()]
        for projected in self.project(previous.T.flatten()).split(len(features)):
            states.append(self.step(projected, states[-1]))
        is_real = torch.arange(targets.shape[1])[:, None] < lengths
        logits = self.dense("readout", torch.stack(states[1:])[is_real])
        return functional.cross_entropy(logits, targets.T[is_real].long())

    @torch.inference_mode()
    def captions(self, features: np.ndarray, rate: float) -> list[str]:
        """Greedy, with dropout of the state at `rate`, for a run of `flickr8k_gru`."""
        captions = []
        for batch in torch.from_numpy(features).split(plain.DECODING_BATCH):
            batch = 16 * (functional.normalize(batch) - self.weights["captioner/feature_mean"])
            state = self.dense("first_state", batch.to(self.dtype)).relu_()
            rows, tokens = torch.arange(len(batch)), torch.zeros(len(batch), plain.WIDTH - 1).long()
            words = tokens[:, 0]
            for step in range(plain.WIDTH - 1):
                state = self.step(self.project(words), state)
                if rate:
                    # `functional.dropout` draws several times more slowly on a CPU.
                    state *= (torch.rand(state.shape) >= rate) / (1 - rate)
                tokens[rows, step] = words = self.dense("readout", state).max(1).indices
                running = words.nonzero()[:, 0]
                rows, words, state = rows[running], words[running], state[running]
                if not len(rows):
                    break
            captions += plain.spell(tokens.numpy(), self.arrays["words"])
        return captions


def encode(materials: Materials) -> Job:
    torch.set_num_threads(1)
    return plain.encoding_job(materials, _vgg16(materials))


def train(materials: Materials, name: str) -> Job:
    arrays = dict(np.load(materials.arrays(name)))
    network = Captioner(arrays)
    optimizer = torch.optim.Adam(network.weights.values(), fused=True)

    def advance(*batch: np.ndarray) -> float:
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=materials.precision == timing.BFLOAT16):
            loss = network.loss(*map(torch.from_numpy, batch))
        loss.backward()
        optimizer.step()
        return loss.item()

    return plain.training_job(arrays, advance)


def decode(materials: Materials, rate: str) -> Job:
    arrays = dict(np.load(materials.arrays("gru")))
    return plain.decoding_job(arrays, Captioner(arrays, materials.precision), float(rate))


def serve(materials: Materials) -> Job:
    features = _vgg16(materials)
    network = Captioner(dict(np.load(materials.arrays("gru"))), materials.precision)
    return timing.requests(
        materials, lambda path: network.captions(features(plain.load_pictures([path])), 0)[0]
    )

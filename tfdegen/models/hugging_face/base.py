"""What Transformers' models share: their sites, and the features that they keep of pictures."""

import abc
import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tfdegen import plugins, progress
from tfdegen.data.splits import Batch
from tfdegen.errors import UserError
from tfdegen.lesion import Condition, Lesions, Site, hooks, weights
from tfdegen.lesion.hooks import Hook
from tfdegen.lesion.kinds import TEMPERATURE
from tfdegen.lesion.networks import Network
from tfdegen.lesion.taps import Taps
from tfdegen.lesion.torch_hooks import Tracker
from tfdegen.lesion.torch_sites import Port
from tfdegen.lesion.weights import Change
from tfdegen.models.foreign import ForeignModel, Setup, picture_keys
from tfdegen.models.hugging_face.products import Products
from tfdegen.models.model import Outputs, joined, with_owners

FEATURES = "features"
_AT_ONCE = 32
# Of sentences in one batch. The scores of every word at every place take most of the memory.
_CHARACTERS_AT_ONCE = 4000
_KEPT_BYTES = 4 * 2**30
_BLANK = np.full((1, 64, 64, 3), 200, np.uint8)


@dataclasses.dataclass(frozen=True)
class Call:
    """What holds for one `predict`.

    Attributes:
        at_features: the hooks of the site `features`.
        sees_intact: whether pictures are encoded as by the intact model.
        intact_blocks: how many of the language blocks come before all damage.
    """

    tracker: Tracker
    at_features: Sequence[Hook] = ()
    sees_intact: bool = False
    beam_size: int = 1
    intact_blocks: int = 0


class _Survey(NamedTuple):
    """What one example's passage shows.

    Attributes:
        sites: those that values pass, with their widths.
        seeing: the modules that encode a picture.
        depths: for a module in or after the language blocks, how many of those come before it.
    """

    sites: dict[str, Site]
    seeing: set[nn.Module]
    depths: dict[nn.Module, int]


class Transformer(ForeignModel):
    """An ability is a method of that name, from a batch with `keys` and a `Call` to outputs.

    Every layer is a site. Some also have names that hold for all models: `embedding`, `block.N`,
    `state` (the last block), `output`, `vision_block.N` and `features`.
    """

    batch_size = _AT_ONCE

    def __init__(
        self, name: str, network: Any, processor: Any, setup: Setup, checksum: Callable[[], str]
    ) -> None:
        super().__init__(name, setup)
        self.network, self.processor, self._checksum = network, processor, functools.cache(checksum)
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self._tapped, self._products = Network(network), Products(network)
        self.blocks = self._add_common_names()
        self._kept: dict[int, Tensor] = {}
        self._kept_bytes = 0
        self._ranking = functools.cache(self.rank_units)

    @abc.abstractmethod
    def try_out(self, batch: Batch, call: Call) -> None:
        """Passes one example through every layer that it uses."""

    def encode(self, images: Sequence[np.ndarray]) -> list[Tensor] | None:
        """Each picture's features [..., units]; None if the model takes only pixels."""
        return None

    def rank_units(self, site: str) -> np.ndarray:
        raise UserError(f"{self.name} cannot rank its units; name them, or use random_removal")

    def sites(self) -> dict[str, Site]:
        return self._surveyed.sites

    def identity(self) -> dict[str, Any]:
        asked = {name: getattr(self.setup, name) for name in ("prompt", "max_words", "dtype")}
        return {"weights": self._checksum(), **asked}

    def predict(
        self, ability: str, stimuli: Iterable[Batch], lesions: Lesions = None, beam_size: int = 1
    ) -> Outputs:
        return self.predict_together(ability, stimuli, [Condition.of(lesions)], None, beam_size)

    def predict_together(
        self,
        ability: str,
        stimuli: Iterable[Batch],
        conditions: Sequence[Condition],
        owners: np.ndarray | None,
        beam_size: int = 1,
    ) -> Outputs:
        attached, parts = list(map(self._attach, conditions)), []
        changes = weights.changed(conditions[0], self.sites())
        # Only a model that says one word at a time gains from a larger batch.
        most, beams = (self.batch_size, beam_size) if self.abilities[ability] else (_AT_ONCE, 1)
        with (
            torch.no_grad(),
            self._products.in_use(),
            progress.bar(None, ability, unit="example", delay=10) as bar,
        ):
            for shown, own in with_owners(stimuli, owners):
                batch = keyed(shown)
                groups, answers = list(_groups(batch, most // beams)), []
                for rows in groups:
                    piece = {name: values[rows] for name, values in batch.items()}
                    # A beam's hypotheses are consecutive rows.
                    by_row = np.repeat(own[rows], beams)
                    acting = attached[0] if owners is None else hooks.stacked(attached, by_row)
                    with self.hooked(acting, changes, beams) as call:
                        answers.append(getattr(self, ability)(piece, call))
                    bar.update(len(rows))
                order = np.argsort(np.concatenate(groups))
                parts.append({name: values[order] for name, values in joined(answers).items()})
        return joined(parts)

    @contextlib.contextmanager
    def hooked(
        self, attached: Sequence[Hook], changes: Sequence[Change] = (), beam_size: int = 1
    ) -> Iterator[Call]:
        """With these hooks, and these weights changed."""
        survey, ports = self._surveyed, self._tapped.ports
        # These act outside the network, so that no picture is encoded again for them.
        at_features = [hook for hook in attached if hook.site == FEATURES]
        inside = [hook for hook in attached if hook.site != FEATURES]
        touched = {ports[hook.site].module for hook in inside if hook.kind.target == "values"}
        # Damage to a block's output leaves that block itself intact.
        depths = [survey.depths.get(each, 0) + (each in self.blocks) for each in touched]
        depths += [survey.depths.get(weight.module, 0) for weight, _ in changes]
        touched |= {weight.module for weight, _ in changes}
        intact_blocks = 0 if at_features else min(depths, default=len(self.blocks))
        with self._tapped.hooked(Taps.of_hooks(inside), changes) as tracker:
            sees_intact = touched.isdisjoint(survey.seeing)
            yield Call(tracker, at_features, sees_intact, beam_size, intact_blocks)

    def features(self, batch: Batch, call: Call) -> list[Tensor] | None:
        """After any damage. Those of the intact encoder are computed once."""
        keys = batch["keys"].tolist()
        found = {key: self._kept[key] for key in keys if call.sees_intact and key in self._kept}
        if new := {key: row for row, key in enumerate(keys) if key not in found}:
            if (encoded := self.encode([batch["images"][row] for row in new.values()])) is None:
                return None
            found |= zip(new, encoded, strict=True)
        for key in new if call.sees_intact and self._kept_bytes < _KEPT_BYTES else ():
            self._kept[key] = found[key]
            self._kept_bytes += found[key].nbytes
        if not call.at_features:
            return [found[key] for key in keys]
        examples = torch.tensor(keys, device=self.network.device).repeat_interleave(call.beam_size)
        at_site = hooks.Hooks(call.at_features, examples)
        return [_damaged(found[key], row * call.beam_size, at_site) for row, key in enumerate(keys)]

    def on_device(self, inputs: Mapping[str, Any]) -> dict[str, Tensor]:
        network = self.network
        return {
            name: value.to(network.device, network.dtype if value.is_floating_point() else None)
            for name, value in inputs.items()
            if isinstance(value, Tensor)
        }

    def takes(self, argument: str) -> bool:
        return argument in plugins.parameters(self.network.forward)

    @functools.cached_property
    def _surveyed(self) -> _Survey:
        batch = keyed({"sentences": np.array(["a"], object), "images": _BLANK})
        with (
            torch.no_grad(),
            self._products.in_use(),
            self._tapped.measuring() as (widths, tracker),
        ):
            features = self.encode(list(_BLANK)) if self.sees else None
            seeing = {self._tapped.ports[name].module for name in widths}
            self._kept |= dict(zip(batch["keys"].tolist(), features or [], strict=False))
            self.try_out(batch, Call(tracker, sees_intact=True))
        sites = {FEATURES: Site(features[0].shape[-1])} if features else {}
        for name, site in self._tapped.sites.items():
            if name in widths:
                ranking = functools.partial(self._ranking, name)
                sites[name] = Site(widths[name], site.weights, ranking)
        depths = {each: n for n, block in enumerate(self.blocks) for each in block.modules()}
        passed = list(dict.fromkeys(self._tapped.ports[name].module for name in widths))
        later = itertools.takewhile(lambda each: each not in depths, reversed(passed))
        return _Survey(sites, seeing, depths | dict.fromkeys(later, len(self.blocks)))

    def _attach(self, condition: Condition) -> list[Hook]:
        sampling = Hook(
            TEMPERATURE, TEMPERATURE.site, "step", self.temperature, condition.first.key
        )
        return hooks.attach(condition, self.sites()) + [sampling] * bool(self.temperature)

    def _add_common_names(self) -> list[nn.Module]:
        """Returns the language blocks."""
        network, tapped = self.network, self._tapped
        vision = next((each for each in network.modules() if _is_vision_tower(each)), None)
        seeing = set(vision.modules()) if vision else set()
        text = [each for each in network.modules() if each not in seeing]
        tables = [each for each in text if isinstance(each, nn.Embedding)]
        blocks = _largest_stack(text)
        modules = {"embedding": max(tables, key=lambda each: each.num_embeddings, default=None)}
        modules |= {f"block.{number}": block for number, block in enumerate(blocks)}
        modules |= {"state": blocks[-1] if blocks else None}
        readouts = (each.get_output_embeddings() for each in text if hasattr(each, "generate"))
        modules |= {"output": next(filter(None, readouts), None)}
        modules |= {f"vision_block.{n}": block for n, block in enumerate(_largest_stack(seeing))}
        own = {port.module: name for name, port in reversed(tapped.ports.items()) if not port.heads}
        named = {
            name: module
            for name, module in modules.items()
            if module in own and name not in tapped.ports
        }
        tapped.sites = {
            name: tapped.sites[own[each]] for name, each in named.items()
        } | tapped.sites
        for name, module in named.items():
            tapped.ports[name] = Port(module, "input" if name == "output" else "output")
        return blocks


def _is_vision_tower(module: nn.Module) -> bool:
    if not hasattr(module, "main_input_name") or hasattr(module, "generate"):
        return False
    arguments = plugins.parameters(module.forward)
    return "pixel_values" in arguments and "input_ids" not in arguments


def _largest_stack(modules: Iterable[nn.Module]) -> list[nn.Module]:
    stacks = [each for each in modules if isinstance(each, nn.ModuleList)]
    return list(max(stacks, key=lambda each: sum(map(torch.numel, each.parameters())), default=[]))


def keyed(batch: Batch) -> Batch:
    """With an identity for each example: of its picture, or as given, or of its sentence."""
    if "images" in batch:
        return {**batch, "keys": picture_keys(batch["images"])}
    if "keys" in batch:
        return batch
    texts = (np.frombuffer(text.encode(), np.uint8) for text in batch["sentences"])
    return {**batch, "keys": picture_keys(texts)}


def _groups(batch: Batch, most: int) -> Iterator[np.ndarray]:
    """Sentences of like length go together, so that little is padding."""
    lengths = np.array([len(text) for text in batch.get("sentences", [""] * len(batch["keys"]))])
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(min(most, _CHARACTERS_AT_ONCE // (lengths[order[0]] + 1)), 1)
        yield order[:size]
        order = order[size:]


def _damaged(features: Tensor, row: int, at_site: hooks.Hooks) -> Tensor:
    matrix = features.float().reshape(-1, features.shape[-1])
    steps = torch.arange(len(matrix), device=matrix.device)
    damaged = at_site(FEATURES, matrix, steps * 0 + row, steps)
    return damaged.reshape(features.shape).to(features.dtype)

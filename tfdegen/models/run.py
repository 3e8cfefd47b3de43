"""A network that tfdegen trained, as a model."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pydantic
import tensorflow as tf

from tfdegen.data.splits import Batch, Data, chunks
from tfdegen.lesion import Condition, Lesion, Lesions, Site, weights
from tfdegen.lesion.hooks import Hook, Watcher, attach, shared_form, stacked
from tfdegen.models import importance
from tfdegen.models.model import Model, Outputs, joined, with_owners
from tfdegen.models.sights import Sights
from tfdegen.store import files
from tfdegen.streams import in_streams
from tfdegen.tasks.task import Task, Tensors, form_of

# Hypotheses in one call. No result depends on it.
_AT_ONCE = 500
_GRAPHS_KEPT = 32
# Of stimuli. A network makes several copies of a grid of features, in wider numbers.
_BYTES_AT_ONCE = 2**25


class Activations(NamedTuple):
    """Row i of `values` [M, units] is of the example `examples[i]`, at the word `steps[i]`."""

    values: np.ndarray
    examples: np.ndarray
    steps: np.ndarray


class RunModel(Model):
    # Enough calls for every stream.
    batch_size = 10 * _AT_ONCE

    def __init__(self, task: Task) -> None:
        self.task, self.name, self.temperature = task, str(task.run.folder), task.temperature
        self._abilities = task.abilities()
        self.abilities = {name: each.chooses_words for name, each in self._abilities.items()}
        self.vocabulary = set(task.data_summary.get("words", ())) or None
        self._ranking = functools.cache(functools.partial(importance.ranking, task))
        self._graph = functools.lru_cache(_GRAPHS_KEPT)(self._trace)
        sights = {each.sight for each in self._abilities.values() if each.sight}
        self._sights = {sight: Sights(sight) for sight in sights}

    @property
    def data(self) -> Data:
        return self.task.data

    def sites(self) -> dict[str, Site]:
        return {
            name: dataclasses.replace(site, ranking=functools.partial(self._ranking, name))
            for name, site in self.task.network.sites().items()
        }

    def identity(self) -> dict[str, Any]:
        # Without defaults, so that a later release's new key does not make it another model.
        chosen = pydantic.TypeAdapter(type(self.task.config)).dump_python(
            self.task.config, mode="json", exclude_defaults=True, include={"model", "recovery"}
        )
        if (dtype := self.task.network.compute_dtype) != "float32":
            chosen["dtype"] = dtype
        return {"weights": files.sha256(self.task.run.best_checkpoint), **chosen}

    def notes(self) -> list[str]:
        return self.task.run.notes()

    def traits(self) -> dict[str, Any]:
        model = self.task.config.model
        limit = {"max_words": model.max_words} if hasattr(model, "max_words") else {}
        return {"train_dropout": getattr(model, "train_dropout", 0.0), **limit}

    def training_sentences(self) -> Sequence[str]:
        return self.task.training_sentences()

    def twins(self, split: str) -> list[int]:
        return self.task.twins(split)

    def predict(
        self, ability: str, stimuli: Iterable[Batch], lesions: Lesions = None, beam_size: int = 1
    ) -> Outputs:
        return joined(self._respond(ability, stimuli, [Condition.of(lesions)], None, beam_size))

    def can_share(self, one: Condition, other: Condition) -> bool:
        return shared_form(one) == shared_form(other) is not None

    def predict_together(
        self,
        ability: str,
        stimuli: Iterable[Batch],
        conditions: Sequence[Condition],
        owners: np.ndarray,
        beam_size: int = 1,
    ) -> Outputs:
        return joined(self._respond(ability, stimuli, conditions, owners, beam_size))

    def activations(
        self, site: str, ability: str, stimuli: Batch, lesions: Lesions = None
    ) -> Activations:
        """The values that leave a site, after any damage, in order of example and step.

        Args:
            site: one of `sites()`.
            ability, stimuli, lesions: as for `predict`, with one batch.
        """
        self.check(Lesion(strength=1, site=site))
        parts: list[Outputs] = []

        def keep(values: np.ndarray, rows: np.ndarray, step: np.ndarray) -> bool:
            steps = np.broadcast_to(step, rows.shape)
            parts.append({"values": values.copy(), "examples": rows.copy(), "steps": steps.copy()})
            return True

        def watch(name: str, *seen: tf.Tensor) -> None:
            if name == site:
                tf.numpy_function(keep, seen, tf.bool)

        self._respond(ability, [stimuli], [Condition.of(lesions)], None, 1, watch)
        found = joined(parts)
        order = np.lexsort((found["steps"], found["examples"]))
        return Activations(**{name: values[order] for name, values in found.items()})

    def _respond(
        self,
        ability: str,
        stimuli: Iterable[Batch],
        conditions: Sequence[Condition],
        owners: np.ndarray | None,
        beam_size: int,
        watcher: Watcher | None = None,
    ) -> list[Outputs]:
        task, sites = self.task, self.sites()
        attached = [
            attach(each, sites)
            + task.own_hooks(False, each.first.seed)
            + task.sampling(each.first.key, self.temperature)
            for each in conditions
        ]

        def calls(shown: Batch, own: np.ndarray) -> Iterator[Callable[[], Tensors]]:
            batch = self._prepare(ability, shown)
            fitting = _BYTES_AT_ONCE // sum(values[:1].nbytes for values in batch.values())
            size = len(own) if watcher else min(_AT_ONCE, fitting) // beam_size
            for rows in chunks(np.arange(len(own)), size):
                piece = {name: values[rows[0] : rows[-1] + 1] for name, values in batch.items()}
                hooks = stacked(attached, own[rows])
                arguments = list(map(_arguments, hooks))
                # Hooks that differ only in their arguments share a graph.
                plans = tuple(map(_without, hooks, arguments, strict=True))
                forms = tuple(tuple(form_of(each).items()) for each in (piece, *arguments))
                graph = self._graph(ability, beam_size, plans, forms, watcher)
                yield functools.partial(graph, piece, *arguments)

        every = (call for pair in with_owners(stimuli, owners) for call in calls(*pair))
        with weights.assigned(weights.changed(conditions[0], sites)):
            return [
                {name: _as_array(values) for name, values in outputs.items()}
                for outputs in in_streams(lambda call: call(), every)
            ]

    def _prepare(self, name: str, stimuli: Batch) -> Batch:
        ability = self._abilities[name]
        if not ability.sight or "images" not in stimuli:
            return ability.prepare(stimuli)
        sights = self._sights[ability.sight]
        pictures = sights.fingerprints(stimuli["images"])
        batch = dict(ability.prepare({"keys": pictures, **stimuli}))
        batch["seen"] = sights.of(batch.pop("images"), pictures)
        return batch

    def _trace(
        self,
        ability: str,
        beam_size: int,
        plans: tuple[Hook, ...],
        forms: tuple[Any, ...],
        watcher: Watcher | None,
    ) -> Callable[..., Tensors]:
        def respond(batch: Tensors, *arguments: Tensors) -> Tensors:
            pairs = zip(plans, arguments, strict=True)
            hooks = [dataclasses.replace(plan, **given) for plan, given in pairs]
            at_sites = self.task.hooks(hooks, batch["keys"], watcher)
            return self._abilities[ability].respond(batch, at_sites, beam_size)

        graph = tf.function(respond, list(map(dict, forms)), autograph=False)
        # Traced here, within any strategy's scope, and not in the threads that call it.
        graph.get_concrete_function()
        return graph


def _arguments(hook: Hook) -> dict[str, np.ndarray]:
    fields = {"key": hook.key, "strength": hook.strength, "mask": hook.mask}
    return {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}


def _without(hook: Hook, arguments: dict[str, Any]) -> Hook:
    blanks: dict[str, Any] = dict.fromkeys(arguments)
    return dataclasses.replace(hook, **blanks)


def _as_array(tensor: tf.Tensor) -> np.ndarray:
    values = tensor.numpy()
    return (
        np.array([text.decode() for text in values], object)
        if tensor.dtype == tf.string
        else values
    )

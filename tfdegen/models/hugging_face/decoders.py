"""Models that say one word after another, and can tell how likely a sentence is."""

import abc
import contextlib
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer

from tfdegen.data.splits import Batch, chunks
from tfdegen.errors import UserError
from tfdegen.lesion import Condition, Kind
from tfdegen.lesion.hooks import Hook, placed, shared_form
from tfdegen.models.hugging_face import greedy
from tfdegen.models.hugging_face.base import FEATURES, Call, Transformer, keyed
from tfdegen.models.hugging_face.upstream import Upstream
from tfdegen.models.model import Outputs

_END = re.compile(r"\n|[.!?]+(?=\s|$)|[。！？]")
# A word limit alone would let a lesion that says no spaces run on for ever.
_TOKENS_IN_A_WORD = 2
_RANKING_EXAMPLES, _RANKING_GROUP = 128, 8
# A step of a small model costs little more for many examples than for a few.
_SMALL_PARAMETERS, _SMALL_AT_ONCE = 5 * 10**8, 96


class Decoder(Transformer):
    """An utterance ends with its first sentence or line."""

    # Whether it is given a picture as the features that `encode` made.
    takes_features = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._upstream = Upstream(self.blocks)
        if self._is_plain and sum(map(torch.numel, self.network.parameters())) < _SMALL_PARAMETERS:
            self.batch_size = _SMALL_AT_ONCE

    @abc.abstractmethod
    def context(self, batch: Batch, call: Call) -> tuple[list[dict[str, Tensor]], dict[str, Any]]:
        """For each example, its arrays [T] that run along the tokens; and the other arguments."""

    def try_out(self, batch: Batch, call: Call) -> None:
        self.surprisal(batch, call)

    def traits(self) -> dict[str, Any]:
        return super().traits() | {"max_words": self.setup.max_words}

    def can_share(self, one: Condition, other: Condition) -> bool:
        if not self._is_plain or shared_form(one) is None or shared_form(one) != shared_form(other):
            return False
        return all(each.site in self._by_example for each, _ in placed(one, self.sites()))

    def describe(self, batch: Batch, call: Call) -> Outputs:
        rows, others = self.context(batch, call)
        limit = self.setup.max_words
        room = self._room(max(len(row["input_ids"]) for row in rows) + 1)
        call.tracker.examples, lengths = self._keys(batch), list[int]()

        def is_done(tokens: Tensor, scores: Tensor, **_: Any) -> Tensor:
            lengths.append(tokens.shape[1])
            said = map(self._utterance, tokens[:, lengths[0] - 1 :].tolist())
            done = [ended or len(words) > limit for words, ended in said]
            return torch.tensor(done, device=tokens.device)

        if self._is_plain and call.beam_size == 1:
            reading = self._replaying(rows, call, "left")
            others["custom_generate"] = greedy.loop(call.tracker, reading)
        tokens = self.network.generate(
            **self.generation_inputs(rows),
            **others,
            max_new_tokens=min(_TOKENS_IN_A_WORD * (limit + 1), room + 1),
            num_beams=call.beam_size,
            stopping_criteria=[is_done],
            # A model's own settings may sample, or hide the repetition that is to be measured.
            do_sample=False,
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
            return_dict_in_generate=False,
        )
        said = [self._utterance(row) for row in tokens[:, lengths[0] - 1 :].tolist()]
        return {
            "caption": np.array([" ".join(words[:limit]) for words, _ in said], object),
            "over_length": np.array([len(words) > limit or not ended for words, ended in said]),
        }

    def surprisal(self, batch: Batch, call: Call) -> Outputs:
        nats, predicted = self._surprisal(batch, call)
        return {"surprisal": nats.double().cpu().numpy(), "predicted": np.array(predicted)}

    def generation_inputs(self, rows: Sequence[Mapping[str, Tensor]]) -> dict[str, Any]:
        return {**self._padded(rows, "left"), "pad_token_id": self._padding}

    def continuation(self, sentence: str) -> str:
        """A sentence as it follows the prompt."""
        return f" {sentence}" if self.setup.prompt else sentence

    def logits(
        self,
        rows: Sequence[Mapping[str, Tensor]],
        others: Mapping[str, Any],
        start: int,
        call: Call,
    ) -> Tensor:
        """From the place `start` onwards."""
        inputs = self._padded(rows, "right")
        kept = inputs["input_ids"].shape[1] - start
        self._room(inputs["input_ids"].shape[1])
        if self.network.config.is_encoder_decoder:
            inputs = {f"decoder_{name}": values for name, values in inputs.items()}
        options = {"logits_to_keep": kept} if self.takes("logits_to_keep") else {}
        options |= {"use_cache": False} if self._is_plain else {}
        with self._replaying(rows, call, "right"):
            return self.network(**inputs, **others, **options).logits[:, -kept:]

    def rank_units(self, site: str) -> np.ndarray:
        """As for a run: by the squared gradient of the loss with respect to a gain on each."""
        data, sites = self.data, self.sites()
        split = "validation" if "validation" in data.splits() else data.choose_split(None)
        gains = torch.ones(sites[site].units, device=self.network.device, requires_grad=True)
        gain = Hook(Kind("gain", lambda values, *_: values * gains), site, "patient", 1.0, 0)
        total = torch.zeros_like(gains)
        with self.hooked([gain]) as call, torch.enable_grad():
            for rows in chunks(np.arange(data.count(split, _RANKING_EXAMPLES)), _RANKING_GROUP):
                batch = {**data.stimuli(split, rows), "sentences": data.sentences(split, rows)}
                loss = self._surprisal(keyed(batch), call)[0].sum()
                total += torch.autograd.grad(loss, gains, materialize_grads=True)[0] ** 2
        return np.argsort(-total.detach().cpu().numpy(), kind="stable")

    def _surprisal(self, batch: Batch, call: Call) -> tuple[Tensor, list[int]]:
        rows, others = self.context(batch, call)
        texts = [self.continuation(sentence) for sentence in batch["sentences"]]
        # A sentence that spells a special token is still only text.
        encoded = self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True)
        targets = [torch.tensor(each, dtype=torch.int64) for each in encoded["input_ids"]]
        starts = [len(row["input_ids"]) - 1 for row in rows]
        whole = [
            {name: _continued(name, values, said) for name, values in row.items()}
            for row, said in zip(rows, targets, strict=True)
        ]
        call.tracker.examples = self._keys(batch)
        logits = self.logits(whole, others, min(starts), call)
        nats = [
            torch.nn.functional.cross_entropy(
                scores[start - min(starts) :][: len(said)].float(),
                said.to(scores.device),
                reduction="sum",
            )
            for scores, start, said in zip(logits, starts, targets, strict=True)
        ]
        return torch.stack(nats), list(map(len, targets))

    @functools.cached_property
    def _is_plain(self) -> bool:
        """Whether it is one stack of like blocks, which remember only keys and values.

        Only such a model is asked by the shortcuts of a study, and any other in Transformers' way.
        """
        network, settings = self.network, self.network.generation_config
        has_more = network.config.is_encoder_decoder or hasattr(network.base_model, "rope_deltas")
        if has_more or (self.sees and not self.takes_features) or not self.takes("cache"):
            return False
        if settings.use_cache is False or settings.cache_implementation:
            return False
        layers = list(map(type, DynamicCache(config=network.config).layers))
        return layers == [DynamicLayer] * len(self.blocks) and len({*map(type, self.blocks)}) == 1

    @functools.cached_property
    def _by_example(self) -> set[str]:
        """Sites at which each example is known to have rows of its own, as an expert's do not."""
        outer = {each for block in self.blocks for each in (block, *block.children())}
        inner = {each for block in self.blocks for each in block.modules()}
        return {FEATURES, "embedding", "output"} | {
            name
            for name, port in self._tapped.ports.items()
            if port.module in (inner if port.heads else outer)
        }

    def _replaying(
        self, rows: Sequence[Mapping[str, Tensor]], call: Call, padded: str
    ) -> contextlib.AbstractContextManager:
        if not (self._is_plain and call.intact_blocks) or torch.is_grad_enabled():
            return contextlib.nullcontext()
        assert call.tracker.examples is not None
        lengths = [len(row["input_ids"]) for row in rows]
        examples = [
            (padded, key, *(values.numpy().tobytes() for values in row.values()))
            for key, row in zip(call.tracker.examples.tolist(), rows, strict=True)
        ]
        spans = [slice(-each, None) if padded == "left" else slice(each) for each in lengths]
        return self._upstream.replaying(examples, spans, call.intact_blocks)

    def _keys(self, batch: Batch) -> Tensor:
        return torch.tensor(np.asarray(batch["keys"], np.int64), device=self.network.device)

    @property
    def _padding(self) -> int:
        known = (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, 0)
        return next(token for token in known if token is not None)

    def _padded(self, rows: Sequence[Mapping[str, Tensor]], side: str) -> dict[str, Tensor]:
        rows = [{**row, "attention_mask": torch.ones_like(row["input_ids"])} for row in rows]
        return self.on_device(
            {
                name: torch.nn.utils.rnn.pad_sequence(
                    [row[name] for row in rows], True, self._padding * (name == "input_ids"), side
                )
                for name in rows[0]
            }
        )

    def _room(self, tokens: int) -> int:
        """How many more tokens the model can take."""
        config = self.network.config.get_text_config(decoder=True)
        limit = getattr(config, "max_position_embeddings", None) or 10**6
        if tokens > limit:
            raise UserError(
                f"{self.name} reads {limit:,} tokens at most, and a prompt or sentence has "
                f"{tokens:,}; put each sentence on a line of its own"
            )
        return limit - tokens

    def _utterance(self, tokens: list[int]) -> tuple[list[str], bool]:
        """Its words, and whether it has ended."""
        stops = np.ravel(self.network.generation_config.eos_token_id).tolist()
        stops += [self.tokenizer.eos_token_id, self.tokenizer.sep_token_id]
        length = next((place for place, token in enumerate(tokens) if token in stops), None)
        text = self.tokenizer.decode(tokens[:length], skip_special_tokens=True).lstrip()
        end = _END.search(text)
        return text[: end and end.end()].split(), bool(end) or length is not None


def _continued(name: str, prompt: Tensor, said: Tensor) -> Tensor:
    """One of a prompt's arrays, with the entries of the tokens that follow it."""
    if name == "input_ids":
        return torch.cat([prompt, said])
    # Where types do not mark the picture, as in PaliGemma, 0 would let a word see those after it.
    is_after_prefix = name == "token_type_ids" and not prompt.any()
    return torch.cat([prompt, torch.full_like(said, int(is_after_prefix))])


class LanguageModel(Decoder):
    """Like a run's, it samples its words even when intact."""

    sees = False
    abilities = {"describe": True, "surprisal": False}  # noqa: RUF012
    temperature = 1.0

    def context(self, batch: Batch, call: Call) -> tuple[list[dict[str, Tensor]], dict[str, Any]]:
        tokenizer, config = self.tokenizer, self.network.config
        known = (tokenizer.bos_token_id, config.bos_token_id, tokenizer.eos_token_id, 0)
        start = next(each for each in known if each is not None and each < config.vocab_size)
        prompt = tokenizer.encode(self.setup.prompt or "", add_special_tokens=False)
        return [{"input_ids": torch.tensor([start, *prompt])}] * len(batch["keys"]), {}

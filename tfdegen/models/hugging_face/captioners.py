"""Models that describe a picture."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput, BaseModelOutputWithPooling

from tfdegen import plugins
from tfdegen.data.splits import Batch
from tfdegen.errors import UserError
from tfdegen.models.hugging_face.base import Call
from tfdegen.models.hugging_face.decoders import Decoder
from tfdegen.models.model import Outputs

DESCRIBE = "Write a short caption for this photo."
QUESTION = 'Is this sentence true of the image? "{sentence}" Answer yes or no.'
_SENTENCE = "{sentence}"
_KEPT_PROMPTS = 20_000


class PromptedCaptioner(Decoder):
    """The picture is a part of its prompt, as for SmolVLM and LLaVA. Stimuli may hold `prompts`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # With only true sentences, always saying yes would score full marks.
        self.abilities = {"describe": True, "surprisal": False}
        self.abilities |= {} if self.setup.true_only else {"agree": False}
        prompt = self.setup.prompt or ""
        self._question = prompt if _SENTENCE in prompt else QUESTION
        self._request = DESCRIBE if _SENTENCE in prompt or not prompt else prompt
        self._prepared: dict[tuple[tuple[int, ...], str], dict[str, Tensor]] = {}
        # Some families join their pictures' features in a tensor, and others in a list.
        self._stacks_features = False
        # Otherwise even a small picture is enlarged, and seen as seventeen tiles.
        if getattr(self.processor.image_processor, "do_image_splitting", False):
            self.processor.image_processor.do_image_splitting = False

    def agree(self, batch: Batch, call: Call) -> Outputs:
        """The probability of "yes" as the first word, between that and "no"."""
        prompts = [self._question.replace(_SENTENCE, text) for text in batch["sentences"]]
        rows, others = self.context({**batch, "prompts": np.array(prompts, object)}, call)
        ends = torch.tensor([len(row["input_ids"]) - 1 for row in rows])
        call.tracker.examples = self._keys(batch)
        logits = self.logits(rows, others, int(ends.min()), call)
        logits = logits[torch.arange(len(rows)), ends - ends.min()].double()
        yes, no = (logits[:, self._first_tokens(word)].logsumexp(1) for word in ("yes", "no"))
        return {"agreement": torch.sigmoid(yes - no).cpu().numpy()}

    def context(self, batch: Batch, call: Call) -> tuple[list[dict[str, Tensor]], dict[str, Any]]:
        prompts = batch.get("prompts", [self._request] * len(batch["keys"]))
        features = self.features(batch, call)
        prepare = self._inputs if features is None else self._tokens
        inputs = [prepare(*pair) for pair in zip(batch["images"], prompts, strict=True)]
        along = [
            name
            for name in inputs[0]
            if all(each[name].shape == each["input_ids"].shape for each in inputs)
        ]
        others: dict[str, Any] = self.on_device(
            {n: torch.cat([each[n] for each in inputs]) for n in inputs[0] if n not in along}
        )
        if features is not None:
            pooled = torch.stack(features) if self._stacks_features else features
            encoded = BaseModelOutputWithPooling(pooler_output=pooled)
            others["mm_encoder_outputs"] = {"image": encoded}
        rows = [{n: each[n][0] for n in along if n != "attention_mask"} for each in inputs]
        return rows, others

    def encode(self, images: Sequence[np.ndarray]) -> list[Tensor] | None:
        if not self.takes_features:
            return None
        encoder, found = self.network.base_model.get_image_features, []
        wanted = plugins.parameters(encoder)
        for image in images:
            inputs = self.on_device(self._inputs(image, self._request))
            arguments = {name: values for name, values in inputs.items() if name in wanted}
            pooled = encoder(**arguments, return_dict=True).pooler_output
            self._stacks_features = isinstance(pooled, Tensor)
            found.append(pooled[0])
        return found

    def continuation(self, sentence: str) -> str:
        return sentence if self._text(self._request)[-1].isspace() else f" {sentence}"

    @functools.cached_property
    def takes_features(self) -> bool:  # type: ignore[override]
        """Not if the encoder gives more than one array, as Qwen3-VL's does."""
        vision = getattr(self.network.config, "vision_config", None)
        return self.takes("mm_encoder_outputs") and not hasattr(vision, "deepstack_visual_indexes")

    def _text(self, prompt: str) -> str:
        if str(self.processor.image_token) in prompt:
            raise UserError(f"leave {self.processor.image_token} out of the prompt; it is added")
        if not self.processor.chat_template:
            return f"{self.processor.image_token}{prompt}"
        content = [{"type": "image"}, {"type": "text", "text": prompt}]
        turn = {"role": "user", "content": content}
        return self.processor.apply_chat_template([turn], add_generation_prompt=True)

    def _inputs(self, image: np.ndarray, prompt: str) -> dict[str, Tensor]:
        text, start = self._text(prompt), self.tokenizer.bos_token
        inputs = self.processor(
            text=[text],
            images=[[Image.fromarray(image)]],
            add_special_tokens=not (start and text.startswith(start)),
            return_tensors="pt",
        )
        inputs.pop("labels", None)
        return {name: values for name, values in inputs.items() if isinstance(values, Tensor)}

    def _tokens(self, image: np.ndarray, prompt: str) -> dict[str, Tensor]:
        """The inputs without the pixels, which depend on only the picture's size."""
        if (image.shape, prompt) not in self._prepared:
            if len(self._prepared) > _KEPT_PROMPTS:
                self._prepared.clear()
            inputs = self._inputs(image, prompt).items()
            self._prepared[image.shape, prompt] = {n: v for n, v in inputs if "pixel" not in n}
        return self._prepared[image.shape, prompt]

    def _first_tokens(self, word: str) -> list[int]:
        spellings = [space + form for space in ("", " ") for form in (word, word.title())]
        encoded = self.tokenizer(spellings, add_special_tokens=False)["input_ids"]
        firsts = [next((t for t in e if self.tokenizer.decode(t).strip()), e[0]) for e in encoded]
        return sorted(set(firsts))


class UnpromptedCaptioner(Decoder):
    """It begins from a start token, as a vision encoder-decoder, BLIP and GIT do."""

    abilities = {"describe": True, "surprisal": False}  # noqa: RUF012

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self.setup.prompt:
            raise UserError(f"{self.name} takes no prompt; leave out --prompt")

    def context(self, batch: Batch, call: Call) -> tuple[list[dict[str, Tensor]], dict[str, Any]]:
        config, settings = self.network.config, self.network.generation_config
        known = (
            settings.decoder_start_token_id,
            getattr(config, "decoder_start_token_id", None),
            config.get_text_config(decoder=True).bos_token_id,
        )
        start = torch.tensor([next((token for token in known if token is not None), 0)])
        rows, features = [{"input_ids": start}] * len(batch["keys"]), self.features(batch, call)
        if features is None:
            return rows, self._pixels(batch["images"])
        return rows, {"encoder_outputs": BaseModelOutput(torch.stack(features))}

    def generation_inputs(self, rows: Sequence[Mapping[str, Tensor]]) -> dict[str, Any]:
        if not self.network.config.is_encoder_decoder:
            return {}
        return {"decoder_start_token_id": int(rows[0]["input_ids"]), "pad_token_id": self._padding}

    def encode(self, images: Sequence[np.ndarray]) -> list[Tensor] | None:
        if not self.network.config.is_encoder_decoder:
            return None
        return list(self.network.encoder(**self._pixels(images))[0])

    def _pixels(self, images: Any) -> dict[str, Tensor]:
        pictures = [Image.fromarray(image) for image in images]
        return self.on_device(self.processor.image_processor(pictures, return_tensors="pt"))

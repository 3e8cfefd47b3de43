"""A study of a pretrained model as a careful user of Transformers would write it."""

import contextlib
import re

import numpy as np
import torch
import transformers
from PIL import Image
from transformers.modeling_outputs import BaseModelOutputWithPooling

from benchmarks import sweeps
from benchmarks.timing import Job, Materials
from tfdegen.data.scenes import FreshScenes
from tfdegen.lesion import Lesion, Site, hooks
from tfdegen.shapeworld import Dataset

_END = re.compile(r"\n|[.!?]+(?=\s|$)|[。！？]")


def layers(materials: Materials) -> Job:
    """A forward hook, and one `generate` for all the pictures, which stops at a sentence's end."""
    processor = transformers.AutoProcessor.from_pretrained(sweeps.MODEL, do_image_splitting=False)
    network = transformers.AutoModelForImageTextToText.from_pretrained(
        sweeps.MODEL, dtype=materials.precision
    )
    content = [{"type": "image"}, {"type": "text", "text": sweeps.PROMPT}]
    turn = {"role": "user", "content": content}
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    scenes = FreshScenes(Dataset.load("scenes"), true_only=True)
    images = scenes.take("test", np.arange(sweeps.PICTURES)).images
    inputs = processor(
        text=[text] * len(images),
        images=[[Image.fromarray(each)] for each in images],
        add_special_tokens=False,
        return_tensors="pt",
    )
    with torch.inference_mode():
        pixels = inputs["pixel_values"].to(network.dtype).split(1)
        features = [network.model.get_image_features(each).pooler_output[0] for each in pixels]
    prompt, width = inputs["input_ids"], features[0].shape[-1]

    def sentences(tokens: torch.Tensor) -> list[tuple[list[str], bool]]:
        texts = processor.batch_decode(tokens[:, prompt.shape[1] :], skip_special_tokens=True)
        ends = [(text.lstrip(), _END.search(text.lstrip())) for text in texts]
        return [(text[: end and end.end()].split(), bool(end)) for text, end in ends]

    def is_done(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        return torch.tensor([end or len(words) > sweeps.WORDS for words, end in sentences(tokens)])

    @torch.inference_mode()
    def captions(lesion: Lesion, most_tokens: int = 2 * (sweeps.WORDS + 1)) -> list[str]:
        with contextlib.ExitStack() as stack:
            if not lesion.is_intact:
                kept = torch.ones(width, dtype=network.dtype)
                kept[hooks.damaged_units(lesion, Site(width))] = 0
                block = network.model.text_model.layers[int(lesion.site.removeprefix("block."))]
                stack.enter_context(block.register_forward_hook(lambda *call: call[2] * kept))
            tokens = network.generate(
                input_ids=prompt,
                attention_mask=inputs["attention_mask"],
                mm_encoder_outputs={"image": BaseModelOutputWithPooling(pooler_output=features)},
                max_new_tokens=most_tokens,
                do_sample=False,
                stopping_criteria=[is_done],
            )
        return [" ".join(words[: sweeps.WORDS]) for words, _ in sentences(tokens)]

    conditions = sweeps.layer_conditions()
    captions(Lesion(), most_tokens=2)
    return Job(len(conditions), lambda: [captions(each.first) for each in conditions])

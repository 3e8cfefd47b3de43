"""Models that score how well a sentence goes with a picture, such as SigLIP and CLIP."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from tfdegen.data.splits import Batch
from tfdegen.models.hugging_face.base import Call, Transformer
from tfdegen.models.model import Outputs


class Scorer(Transformer):
    """Its score is the cosine of the two embeddings, which ranks as the model's logit does."""

    abilities = {"match": False}  # noqa: RUF012

    def try_out(self, batch: Batch, call: Call) -> None:
        self.match(batch, call)

    def encode(self, images: Sequence[np.ndarray]) -> list[Tensor]:
        pictures = [Image.fromarray(image) for image in images]
        pixels = self.on_device(self.processor.image_processor(pictures, return_tensors="pt"))
        return list(self.network.get_image_features(**pixels, return_dict=True).pooler_output)

    def match(self, batch: Batch, call: Call) -> Outputs:
        pictures = torch.stack(self.features(batch, call) or [])
        template = self.setup.prompt or "{sentence}"
        template = template if "{sentence}" in template else f"{template} {{sentence}}"
        sentences, places = np.unique(batch["sentences"].astype(str), return_inverse=True)
        tokens = self.tokenizer(
            [template.replace("{sentence}", sentence) for sentence in sentences],
            # SigLIP reads its last place, and was trained with full padding.
            padding="max_length",
            max_length=self.network.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        texts = self.network.get_text_features(**self.on_device(tokens), return_dict=True)
        texts = texts.pooler_output[torch.as_tensor(places)]
        return {"score": torch.cosine_similarity(pictures.double(), texts.double()).cpu().numpy()}

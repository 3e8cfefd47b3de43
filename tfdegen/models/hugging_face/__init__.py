"""Captioners, language models and image-text scorers, as Transformers saves them."""

import os
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto as kinds

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json
from tfdegen.images import checkpoints
from tfdegen.models.foreign import ForeignModel, Setup
from tfdegen.models.hugging_face.base import Transformer
from tfdegen.models.hugging_face.captioners import PromptedCaptioner, UnpromptedCaptioner
from tfdegen.models.hugging_face.decoders import LanguageModel
from tfdegen.models.hugging_face.scorer import Scorer
from tfdegen.models.plain import PlainNetwork
from tfdegen.store import files
from tfdegen.store.folder import digest

# No pickle and no Python file is so much as downloaded.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]
_SAFELY = {"trust_remote_code": False, "local_files_only": True}
_TOKENIZERS = ("tokenizer.json", "tokenizer_config.json", "vocab.json", "vocab.txt")


def load(name: str, setup: Setup) -> ForeignModel:
    """From a folder, or from the hub by name. Only safetensors are read, and no code is run."""
    config = checkpoints.read_config(name)
    folder = checkpoints.fetch(name, _FILES)
    if not _has_only_safetensors(folder, config):
        raise UserError(
            f"{name} has no model.safetensors; save the model with `save_pretrained`, as pickled "
            "weights are not read"
        )
    if "TRANSFORMERS_VERBOSITY" not in os.environ:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
    try:
        network, processor = _read(folder, getattr(torch, setup.dtype))
    except UserError:
        raise
    # Each of Transformers' readers fails on a damaged or foreign file in ways of its own.
    except Exception as error:
        reason = " ".join(str(error).split()).split(". ")[0]
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which is never run"
        raise UserError(
            f"cannot load {name} ({reason}); load it in a function of yours, and give "
            "--model=MODULE:FUNCTION"
        ) from None
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    stored = sorted(file for pattern in _FILES for file in folder.glob(pattern))
    return wrap(name, network, processor, setup, lambda: digest(list(map(files.sha256, stored))))


def wrap(name: str, network: Any, processor: Any, setup: Setup, checksum: Any) -> ForeignModel:
    """A model of the kind that suits the network. `checksum` computes that of its weights."""
    kind: type[Transformer] | None = None
    if hasattr(network, "get_text_features") and not network.can_generate():
        kind = Scorer
    elif network.can_generate() and _is_captioner(network.config):
        is_prompted = getattr(processor, "image_token", None)
        kind = PromptedCaptioner if is_prompted else UnpromptedCaptioner
    elif network.can_generate() and not network.config.is_encoder_decoder:
        kind = LanguageModel
    if kind and processor is not None:
        return kind(name, network.eval(), processor, setup, checksum)
    reason = "has no tokeniser" if kind else "is no captioner, language model or image-text scorer"
    return PlainNetwork(name, network, setup, checksum, reason)


def _has_only_safetensors(folder: Path, config: dict[str, Any]) -> bool:
    """A config or an index may name other files to read the weights from."""
    index = folder / "model.safetensors.index.json"
    document = read_json(index) if index.is_file() else None
    listed = document.get("weight_map") if isinstance(document, dict) else None
    named = [config.get("transformers_weights") or ".safetensors"]
    named += listed.values() if isinstance(listed, dict) else []
    is_safe = all(str(each).endswith((".safetensors", index.name)) for each in named)
    return is_safe and any(folder.glob("model*.safetensors"))


def _is_captioner(config: Any) -> bool:
    return config.model_type in kinds.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES


def _read(folder: Path, dtype: torch.dtype) -> tuple[Any, Any]:
    config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
    # BERT and its kin are listed as language models too, but see the words to come.
    is_masked = config.model_type in kinds.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    is_causal = config.model_type in kinds.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and (
        not is_masked or getattr(config, "is_decoder", False)
    )
    loader = transformers.AutoModelForCausalLM if is_causal else transformers.AutoModel
    loader = transformers.AutoModelForImageTextToText if _is_captioner(config) else loader
    network, report = loader.from_pretrained(
        folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **_SAFELY
    )
    answers = network.can_generate() or hasattr(network, "get_text_features")
    if answers and report["missing_keys"]:
        missing = min(report["missing_keys"])
        raise UserError(f"{folder} has no weights for {missing}; save the whole model")
    if not answers or not any((folder / name).is_file() for name in _TOKENIZERS):
        return network, None
    if is_causal and not _is_captioner(config):
        return network, transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    if config.is_encoder_decoder:
        return network, transformers.VisionTextDualEncoderProcessor(
            transformers.AutoImageProcessor.from_pretrained(folder, **_SAFELY),
            transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY),
        )
    return network, transformers.AutoProcessor.from_pretrained(folder, **_SAFELY)

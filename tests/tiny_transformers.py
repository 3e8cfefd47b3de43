"""Transformers' models at the smallest size, with random weights, saved as the hub has them."""

import string

import tokenizers
import torch
import transformers as hf

WORDS = [*string.ascii_lowercase, "yes", "no", "the", "dog", "cat", "runs", "red", "square"]
WORDS += ["is", "there", "."]
SPECIAL = ["<pad>", "<s>", "</s>", "<unk>", "<image>", "<fake_token_around_image>"]
SPECIAL += ["<end_of_utterance>", "<global-img>"]
VOCABULARY = {word: number for number, word in enumerate(SPECIAL + WORDS)}
IDS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "vocab_size": len(VOCABULARY)}
_SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
_SIZES |= {"num_attention_heads": 4, "initializer_range": 0.5}
_VISION = {**_SIZES, "image_size": 16, "patch_size": 4}
_TEXT = {**_SIZES, **IDS, "max_position_embeddings": 96}
_SQUARE = {"height": 16, "width": 16}
_CHAT = "<s>{% for part in messages[0].content %}{{ part.text or '<image>' }} {% endfor %}is"


def tokenizer():
    inner = tokenizers.Tokenizer(tokenizers.models.WordLevel(VOCABULARY, "<unk>"))
    inner.normalizer = tokenizers.normalizers.Lowercase()
    inner.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    names = dict(zip(("pad_token", "bos_token", "eos_token", "unk_token"), SPECIAL, strict=False))
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=inner, additional_special_tokens=SPECIAL[4:], **names
    )


def _gpt2_config(**more):
    sizes = {"n_embd": 16, "n_layer": 4, "n_head": 4, "n_positions": 64, "initializer_range": 0.5}
    return hf.GPT2Config(**sizes, **IDS, **more)


def _gpt2():
    return hf.GPT2LMHeadModel(_gpt2_config()), tokenizer()


def _smolvlm():
    config = hf.Idefics3Config(
        vision_config=_VISION,
        text_config={"model_type": "llama", **_TEXT, "num_key_value_heads": 2},
        image_token_id=4,
        scale_factor=2,
        pad_token_id=0,
    )
    edge = {"longest_edge": 16}
    images = hf.Idefics3ImageProcessorPil(size=edge, max_image_size=edge, do_image_splitting=False)
    processor = hf.Idefics3Processor(images, tokenizer(), image_seq_len=4, chat_template=_CHAT)
    return hf.Idefics3ForConditionalGeneration(config), processor


def _llava():
    config = hf.LlavaConfig(
        vision_config=hf.CLIPVisionConfig(**_VISION),
        text_config=hf.LlamaConfig(**_TEXT),
        image_token_index=4,
        vision_feature_layer=-1,
    )
    processor = hf.LlavaProcessor(
        hf.CLIPImageProcessorPil(size={"shortest_edge": 16}, crop_size=_SQUARE),
        tokenizer(),
        patch_size=4,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
    )
    return hf.LlavaForConditionalGeneration(config), processor


def _paligemma():
    config = hf.PaliGemmaConfig(
        vision_config={"model_type": "siglip_vision_model", **_VISION, "vision_use_head": False},
        text_config={"model_type": "gemma", **_TEXT, "head_dim": 4, "num_key_value_heads": 2},
        image_token_index=4,
        projection_dim=16,
    )
    images = hf.SiglipImageProcessorPil(size=_SQUARE)
    images.image_seq_length = 16
    processor = hf.PaliGemmaProcessor(images, tokenizer())
    return hf.PaliGemmaForConditionalGeneration(config), processor


def _encoder_decoder():
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(
        hf.ViTConfig(**_VISION), _gpt2_config()
    )
    config.decoder_start_token_id, config.pad_token_id = 1, 0
    images = hf.ViTImageProcessorPil(size=_SQUARE)
    return hf.VisionEncoderDecoderModel(config), images, tokenizer()


def _blip():
    text = {**_TEXT, "sep_token_id": 2, "encoder_hidden_size": 16}
    network = hf.BlipForConditionalGeneration(
        hf.BlipConfig(text_config=text, vision_config=_VISION)
    )
    return network, hf.BlipProcessor(hf.BlipImageProcessorPil(size=_SQUARE), tokenizer())


def _siglip():
    network = hf.SiglipModel(hf.SiglipConfig(text_config=_TEXT, vision_config=_VISION))
    return network, hf.SiglipProcessor(hf.SiglipImageProcessorPil(size=_SQUARE), tokenizer())


def make(name):
    """The network, and then what prepares its inputs."""
    torch.manual_seed(0)
    network, *others = globals()[f"_{name}"]()
    return network.eval(), *others


def save(name, folder):
    for part in make(name):
        part.save_pretrained(folder)
    return folder

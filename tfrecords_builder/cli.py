"""Encodes captioned images with VGG16 into TFRecords. Run it again to resume or to mend a split."""

import sys
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from tfdegen import binary, machine


def define_flags(values: flags.FlagValues) -> None:
    for name, text in [
        ("captions", "COCO or Karpathy JSON, a Flickr token file, or a CSV/TSV table."),
        ("images", "The folder that holds the image files."),
        ("output_dir", "The data folder to create or add to."),
    ]:
        flags.DEFINE_string(name, None, text, values, required=True)
    flags.DEFINE_enum(
        "split",
        None,
        ["train", "validation", "test"],
        "The split to add. Without it, the caption file's own splits are used or, if it has "
        "none, the images are divided 80/10/10.",
        values,
    )
    flags.DEFINE_string("image_list", None, "Use only the files named here, one a line.", values)
    flags.DEFINE_string(
        "weights",
        "timm/vgg16.tv_in1k",
        "The paper's torchvision weights, `imagenet` for Keras's, or a local .safetensors "
        "(PyTorch layout) or .h5 (Keras) file.",
        values,
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfrecords_builder import plan

    images, output_dir = Path(values.images), Path(values.output_dir)
    image_list = Path(values.image_list) if values.image_list else None
    splits = plan.choose_images(Path(values.captions), images, values.split, image_list)

    machine.start_tensorflow_for_encoding()

    from tfrecords_builder.build import Builder

    built = Builder(images, values.weights).build(splits, output_dir)
    for name in (name for name in splits if name in built.splits):
        split = built.splits[name]
        print(f"{name}: {split.images:,} images and {split.captions:,} captions in {output_dir}")
        for reason, names in split.skipped.items():
            rest = f" and {len(names) - 20:,} more in manifest.json" if len(names) > 20 else ""
            print(f"  skipped {len(names):,} {reason}: {', '.join(names[:20])}{rest}")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    return binary.execute("tfrecords_builder", sys.modules[__name__], arguments)

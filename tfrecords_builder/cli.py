"""Encodes captioned images into TFRecords. Run it again to resume or to mend a split."""

import sys
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from tfdegen import binary, machine
from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    for name, text in [
        ("captions", "COCO or Karpathy JSON, a Flickr token file, or a table."),
        ("output_dir", "The data folder to create or add to."),
    ]:
        flags.DEFINE_string(name, None, text, values, required=True)
    options.define(values, "columns")
    flags.DEFINE_string("images", None, "The folder that holds the image files.", values)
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
        "encoder",
        None,
        "vgg16 (the default), siglip, dinov2, vit, resnet18, resnet50, or the Hugging Face name or "
        "folder of another model of those kinds.",
        values,
    )
    flags.DEFINE_string(
        "weights",
        None,
        "For VGG16, in place of the paper's: `imagenet` for Keras's, or a local .safetensors "
        "(PyTorch layout) or .h5 (Keras) file. For another encoder, its folder.",
        values,
    )
    flags.DEFINE_integer(
        "grid",
        None,
        "Also keep a grid of features, averaged down to this many cells a side, for attention. By "
        "default 0 (no grid) for VGG16, and 7 for the others.",
        0,
        None,
        values,
    )
    flags.DEFINE_string(
        "features",
        None,
        "An .npz file of your own features, in place of an encoder. --images is then optional.",
        values,
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.data import image_splits

    for name in ("encoder", "weights", "grid"):
        if values.features and values[name].value is not None:
            raise UserError(f"--features takes an encoder's place; leave out --{name}")
    if not values.images and not values.features:
        raise UserError("give --images, the folder that holds the image files")
    images, output_dir = Path(values.images) if values.images else None, Path(values.output_dir)
    image_list = Path(values.image_list) if values.image_list else None
    splits = image_splits.choose_images(
        Path(values.captions), images, values.split, image_list, values.columns
    )

    machine.start_tensorflow_for_encoding()

    from tfdegen.images import encoders
    from tfrecords_builder.build import Builder
    from tfrecords_builder.given import GivenFeatures

    features = (
        GivenFeatures(Path(values.features))
        if values.features
        else encoders.find(values.encoder or "vgg16", values.weights, values.grid)
    )
    built = Builder(images, features).build(splits, output_dir)
    for name in (name for name in splits if name in built.splits):
        split = built.splits[name]
        print(f"{name}: {split.images:,} images and {split.captions:,} captions in {output_dir}")
        for reason, names in split.skipped.items():
            rest = f" and {len(names) - 20:,} more in manifest.json" if len(names) > 20 else ""
            print(f"  skipped {len(names):,} {reason}: {', '.join(names[:20])}{rest}")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    return binary.execute("tfrecords_builder", sys.modules[__name__], arguments)

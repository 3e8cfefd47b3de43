import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageOps

from tfdegen.errors import UserError
from tfdegen.formats.pictures import find_pictures, read_picture
from tfdegen.images import loading
from tfdegen.images.decoding import decode

AWKWARD = Path(__file__).parents[1] / "formats/awkward"
NOISE = np.random.default_rng(0).integers(256, size=(3, 5, 4), dtype=np.uint8)
PICTURE = Image.fromarray(NOISE).resize((50, 30), Image.Resampling.BILINEAR)
decode = tf.function(decode, [tf.TensorSpec([], tf.string)], autograph=False)


def encoded(picture, kind, **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def as_pillow_shows(data):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGBA")
    white = Image.new("RGBA", picture.size, "white")
    return np.asarray(Image.alpha_composite(white, picture).convert("RGB"), int)


RGB, GREY = PICTURE.convert("RGB"), PICTURE.convert("L")
# What an exported graph must read. It may refuse the others.
SERVED = {
    **{f"jpeg {mode}": encoded(PICTURE.convert(mode), "JPEG") for mode in ("L", "CMYK")},
    **{f"jpeg 4:{n}": encoded(RGB, "JPEG", subsampling=n, progressive=n == 1) for n in range(3)},
    **{
        f"png {m}": encoded(PICTURE.convert(m), "PNG") for m in ("RGB", "RGBA", "L", "LA", "P", "1")
    },
    **{f"webp {mode}": encoded(PICTURE.convert(mode), "WEBP") for mode in ("RGB", "RGBA")},
    **{f"bmp {mode}": encoded(PICTURE.convert(mode), "BMP") for mode in ("RGB", "RGBA", "L")},
    "bmp palette": (AWKWARD / "bmp-palette/a.bmp").read_bytes(),
    "png with a clear colour": encoded(RGB, "PNG", transparency=RGB.getpixel((0, 0))),
    "png with a clear grey": encoded(GREY, "PNG", transparency=GREY.getpixel((0, 0))),
    "jpeg turned by xmp": encoded(RGB, "JPEG", xmp=b'<x tiff:Orientation="6"/>'),
    "gif": encoded(RGB, "GIF"),
    "animated gif": encoded(RGB, "GIF", save_all=True, append_images=[RGB.rotate(90)]),
    "taller than a band": encoded(PICTURE.resize((5, 600)).quantize(16), "PNG"),
}
OTHERS = {
    "bmp with a tail": (AWKWARD / "bmp-refused/a.bmp").read_bytes(),
    "bmp 1": encoded(PICTURE.convert("1"), "BMP"),
    "gif with a clear colour": (AWKWARD / "transparency-not-white/a.gif").read_bytes(),
    "png 1 with a clear colour": encoded(PICTURE.convert("1"), "PNG", transparency=0),
    **{kind: encoded(PICTURE, kind) for kind in ("TIFF", "TGA", "ICO", "JPEG2000", "PPM")},
    "tiff cmyk": encoded(PICTURE.convert("CMYK"), "TIFF"),
}


@pytest.mark.parametrize("name", SERVED | OTHERS)
def test_each_kind_of_file_looks_as_it_does_in_pillow(name):
    data = (SERVED | OTHERS)[name]
    picture = read_picture(data)
    assert np.abs(picture - as_pillow_shows(data)).max() <= 1
    try:
        # To the last bit, since the pixels seed a lesion's draws.
        assert np.array_equal(decode(data), picture)
    except tf.errors.InvalidArgumentError:
        if name in SERVED:
            raise


def test_sixteen_bits_of_grey_are_scaled_and_not_clipped():
    deep = Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257)
    for kind in ("PNG", "TIFF", "PPM"):
        assert np.array_equal(read_picture(encoded(deep, kind)), GREY.convert("RGB"))


def test_a_huge_picture_is_refused_unread_and_fails_no_other():
    small = encoded(RGB, "PNG")
    header = b"IHDR" + struct.pack(">II", 13_000, 13_000) + small[24:29]
    huge = small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    loaded = loading.load([small, huge, small], 8)
    assert (loaded.failures, len(loaded.pixels)) == ({1: "over 120 megapixels"}, 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="over 120 megapixels"):
        decode(huge)


def test_the_fingerprints_of_released_runs_are_kept():
    """Those runs decoded with TensorFlow's ops alone."""
    photograph = RGB.resize((300, 200))
    jpeg, png = encoded(photograph, "JPEG"), encoded(photograph, "PNG")
    released = [tf.io.decode_jpeg(jpeg, 3, dct_method="INTEGER_ACCURATE"), tf.io.decode_png(png)]
    squares = [tf.round(tf.image.resize(each, (224, 224), antialias=True)) for each in released]
    assert np.array_equal(loading.load([jpeg, png], 224).pixels, squares)


def test_folders_give_their_images_in_order(tmp_path):
    for name in ("b.JPG", "a/z.tif", "c.heic", "notes.txt", "._b.JPG", ".cache/x.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_pictures([tmp_path, tmp_path / "absent"])
    assert [path.name for path in found] == ["z.tif", "b.JPG", "c.heic", "absent"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match="holds no image files"):
        find_pictures([tmp_path / "empty"])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("endian", "<>")
def test_every_exif_orientation_is_undone(kind, endian):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian, exif[0x010F], exif[0x0112] = endian, "camera", orientation
        data = encoded(PICTURE.convert("RGB"), kind, exif=exif)
        assert np.abs(decode(data).numpy() - as_pillow_shows(data)).max() <= 1
        assert np.array_equal(decode(data), read_picture(data))


def test_a_palette_of_few_colours_with_a_transparent_one():
    for options in ({}, {"transparency": 2}):
        data = encoded(PICTURE.convert("RGB").quantize(4), "PNG", bits=2, **options)
        assert np.array_equal(decode(data), as_pillow_shows(data))


def test_broken_files_are_named_and_odd_ones_are_read(tmp_path):
    photograph = PICTURE.convert("RGB").resize((400, 300))
    contents = {
        "png.jpg": encoded(photograph, "PNG"),
        "thin.png": encoded(Image.new("RGB", (1, 1000), "red"), "PNG"),
        "empty.jpg": b"",
        "text.jpg": b"<html>Not found</html>",
        **{
            f"cut.{kind}": encoded(photograph, kind)[:-200]
            for kind in ("JPEG", "PNG", "WEBP", "BMP")
        },
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    loaded = loading.load([tmp_path / name for name in [*contents, "absent.jpg"]], 32)
    assert loaded.failures == {**dict.fromkeys(range(2, 8), "undecodable"), 8: "missing"}
    assert np.all(loaded.pixels[1] == [255, 0, 0])
    expected = np.asarray(photograph.resize((32, 32), Image.Resampling.BILINEAR), int)
    assert np.abs(loaded.pixels[0] - expected).max() <= 1

"""Encoded bytes to pixels, in core ops, for exported graphs; and resizing, for every command.

`decode` gives the picture that `formats.pictures.read_picture` gives, or fails.
"""

import tensorflow as tf

from tfdegen.formats.pictures import MAX_PIXELS, TOO_LARGE
from tfdegen.images import headers
from tfdegen.images.headers import number, starts_with

_REMEDY = "send it as JPEG or PNG"
# Which bits of a pixel are red, green and blue, in the one order that TensorFlow reads.
_BMP_MASKS = bytes.fromhex("0000ff00 00ff0000 ff000000")


def decode(encoded: tf.Tensor) -> tf.Tensor:
    """JPEG, PNG, WebP, or a plain GIF or BMP to upright uint8 RGB, with transparency on white."""
    decoders = {b"\x89PNG": _png, b"RIFF": _webp, b"GIF8": _gif, b"BM": _bmp}
    pixels = tf.case(
        [(starts_with(encoded, magic), lambda f=f: f(encoded)) for magic, f in decoders.items()],
        lambda: _jpeg(encoded),
    )
    pixels = tf.ensure_shape(pixels, [None, None, 3])
    orientation = headers.orientation(encoded)
    for codes, turn in [
        ([5, 6, 7, 8], lambda image: tf.transpose(image, [1, 0, 2])),
        ([2, 3, 6, 7], lambda image: tf.reverse(image, [1])),
        ([3, 4, 7, 8], lambda image: tf.reverse(image, [0])),
    ]:
        applies = tf.reduce_any(tf.equal(orientation, tf.constant(codes, tf.int64)))
        pixels = tf.cond(applies, lambda p=pixels, t=turn: t(p), lambda p=pixels: p)
    return pixels


def resize(pixels: tf.Tensor, size: tuple[int, int] | tf.Tensor) -> tf.Tensor:
    resized = tf.image.resize(pixels, size, antialias=True)
    return tf.saturate_cast(tf.round(resized), tf.uint8)


def decode_batch(encoded: tf.Tensor, size: int) -> tf.Tensor:
    """[N] strings to [N, size, size, 3], each picture squashed to the square."""
    return tf.map_fn(
        lambda one: resize(decode(one), (size, size)),
        encoded,
        fn_output_signature=tf.TensorSpec([size, size, 3], tf.uint8),
    )


def thumbnail(pixels: tf.Tensor, longest_side: int = 192) -> tf.Tensor:
    shape = tf.cast(tf.shape(pixels)[:2], tf.float32)
    size = tf.maximum(tf.round(shape * longest_side / tf.reduce_max(shape)), 1)
    return tf.io.encode_jpeg(resize(pixels, tf.cast(size, tf.int32)), quality=70)


def fingerprint(batch: tf.Tensor) -> tf.Tensor:
    """An int64 for each row that depends only on its content. It seeds that row's lesions."""
    return tf.bitcast(tf.fingerprint(batch), tf.int64)


def _jpeg(encoded: tf.Tensor) -> tf.Tensor:
    encoded = _require(encoded, starts_with(encoded, b"\xff\xd8\xff"), f"not known; {_REMEDY}")
    shape = tf.image.extract_jpeg_shape(encoded, tf.int64)
    # The default DCT is a fast approximation, which other decoders do not match.
    return tf.io.decode_jpeg(_small(encoded, shape[0] * shape[1]), 3, dct_method="INTEGER_ACCURATE")


def _png(encoded: tf.Tensor) -> tf.Tensor:
    width, height = (number(encoded, at, 4, little_endian=False) % 2**31 for at in (16, 20))
    # ImageMagick may keep the orientation only in a compressed comment.
    is_hidden = headers.contains(encoded, b"Raw profile type exif\0")
    is_known = ~is_hidden | headers.contains(encoded, b"eXIf")
    encoded = _require(encoded, is_known, "a PNG with EXIF data in a comment; save it again")
    # Grey and RGB pictures may name one colour as clear, which TensorFlow ignores.
    kind = number(encoded, 25, 1)
    key = tf.cond(
        kind == 0,
        lambda: headers.after(encoded, b"\0\0\0\x02tRNS"),
        lambda: headers.after(encoded, b"\0\0\0\x06tRNS"),
    )
    has_key = (kind <= 2) & (key != b"")
    is_known = ~has_key | (number(encoded, 24, 1) == 8)
    encoded = _require(encoded, is_known, "a PNG with a clear colour; save it with 8 bits")
    # Asked for an alpha channel, it makes a picture of under 8 bits transparent.
    pixels = tf.io.decode_png(_small(encoded, width * height), 0)

    def cleared() -> tf.Tensor:
        colour = tf.io.decode_raw(key, tf.uint8)[1 : 2 * tf.shape(pixels)[2] : 2]
        is_clear = tf.reduce_all(pixels == colour, -1, keepdims=True)
        return tf.maximum(pixels, 255 * tf.cast(is_clear, tf.uint8))

    return _on_white(tf.cond(has_key, cleared, lambda: pixels))


def _webp(encoded: tf.Tensor) -> tf.Tensor:
    encoded = _small(encoded, headers.webp_pixels(encoded))
    return _on_white(tf.io.decode_image(encoded, expand_animations=False))


def _gif(encoded: tf.Tensor) -> tf.Tensor:
    """TensorFlow paints black whatever the first frame leaves clear or does not cover."""
    flags, size = number(encoded, 10, 1), tf.strings.substr(encoded + b"\0" * 10, 6, 4)
    palette = flags // 128 * 3 * 2 ** (flags % 8 + 1)
    blocks = tf.strings.substr(encoded + b"\0" * 800, tf.cast(13 + palette, tf.int32), 2**20)
    # A frame's descriptor starts with a comma and its offsets, and its flags come before that.
    before = tf.raw_ops.StringSplitV2(input=[blocks], sep=b",\0\0\0\0", maxsplit=1).values[0]
    covers = tf.strings.substr(headers.after(blocks, b",\0\0\0\0"), 0, 4) == size
    is_opaque = number(headers.after(before, b"!\xf9\x04"), 0, 1) % 2 == 0
    encoded = _require(encoded, covers & is_opaque, f"a GIF with transparency; {_REMEDY}")
    encoded = _small(encoded, number(encoded, 6, 2) * number(encoded, 8, 2))
    return tf.io.decode_image(encoded, expand_animations=False)


def _bmp(encoded: tf.Tensor) -> tf.Tensor:
    """TensorFlow takes a palette's indices for grey, and a fourth byte of padding for alpha."""
    header, depth = number(encoded, 14, 4), number(encoded, 28, 2)
    compression = number(encoded, 30, 4)
    has_masks = (compression == 3) & (depth == 32) & starts_with(encoded, _BMP_MASKS, 54)
    has_alpha = has_masks & (header >= 56) & (number(encoded, 66, 4) == 0xFF000000)
    is_plain = (header >= 40) & (has_masks | ((compression == 0) & (depth >= 8) & (depth != 16)))
    encoded = _require(encoded, is_plain, f"a compressed or packed BMP; {_REMEDY}")
    height = number(encoded, 22, 4)
    # A negative height means that the top row comes first.
    encoded = _small(encoded, number(encoded, 18, 4) % 2**31 * tf.minimum(height, 2**32 - height))
    pixels = tf.io.decode_bmp(encoded)

    def from_palette() -> tf.Tensor:
        table = tf.strings.substr(encoded, tf.cast(14 + header, tf.int32), 1024)
        colours = tf.reshape(tf.io.decode_raw(table, tf.uint8, fixed_length=1024), [256, 4])
        return tf.gather(colours[:, 2::-1], tf.cast(pixels[..., 0], tf.int32))

    return tf.cond(
        depth == 8, from_palette, lambda: _on_white(pixels[..., : tf.where(has_alpha, 4, 3)])
    )


def _small(encoded: tf.Tensor, pixels: tf.Tensor) -> tf.Tensor:
    return _require(encoded, pixels <= MAX_PIXELS, f"{TOO_LARGE}; shrink it")


def _require(encoded: tf.Tensor, holds: tf.Tensor, otherwise: str) -> tf.Tensor:
    with tf.control_dependencies([tf.Assert(holds, [f"the image is {otherwise}"])]):
        return tf.identity(encoded)


def _on_white(pixels: tf.Tensor) -> tf.Tensor:
    """Grey or RGB, with or without alpha, to RGB."""

    def blend() -> tf.Tensor:
        ink, alpha = tf.cast(255 - pixels[..., :-1], tf.uint16), pixels[..., -1:]
        return 255 - tf.cast((ink * tf.cast(alpha, tf.uint16) + 127) // 255, tf.uint8)

    shape = tf.shape(pixels)
    opaque = tf.cond(shape[2] % 2 == 0, blend, lambda: pixels)
    return tf.broadcast_to(opaque, [shape[0], shape[1], 3])

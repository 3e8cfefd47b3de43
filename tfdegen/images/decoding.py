"""Encoded bytes to pixels, in core ops: the builder, `caption` and exports see one picture."""

import tensorflow as tf

_JPEG, _PNG = b"\xff\xd8\xff", b"\x89PNG"
_ORIENTATION_TAG = 0x0112


def decode(encoded: tf.Tensor) -> tf.Tensor:
    """JPEG, PNG, WebP, GIF or BMP to upright uint8 RGB, with transparency laid on white."""
    pixels = tf.case(
        [
            # The default DCT is a fast approximation, which other decoders do not match.
            (
                _starts_with(encoded, _JPEG),
                lambda: tf.io.decode_jpeg(encoded, 3, dct_method="INTEGER_ACCURATE"),
            ),
            # Asked for an alpha channel, it makes a picture of under 8 bits transparent.
            (_starts_with(encoded, _PNG), lambda: _on_white(tf.io.decode_png(encoded, 0))),
        ],
        lambda: _on_white(tf.io.decode_image(encoded, expand_animations=False)),
    )
    pixels = tf.ensure_shape(pixels, [None, None, 3])
    orientation = _exif_orientation(encoded)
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


def _starts_with(encoded: tf.Tensor, magic: bytes) -> tf.Tensor:
    return tf.equal(tf.strings.substr(encoded, 0, len(magic)), magic)


def _on_white(pixels: tf.Tensor) -> tf.Tensor:
    """Grey or RGB, with or without alpha, to RGB."""

    def blend() -> tf.Tensor:
        colour, alpha = tf.cast(pixels[..., :-1], tf.int32), tf.cast(pixels[..., -1:], tf.int32)
        return tf.cast((colour * alpha + 255 * (255 - alpha) + 127) // 255, tf.uint8)

    shape = tf.shape(pixels)
    opaque = tf.cond(shape[2] % 2 == 0, blend, lambda: pixels)
    return tf.broadcast_to(opaque, [shape[0], shape[1], 3])


def _exif_orientation(encoded: tf.Tensor) -> tf.Tensor:
    """The EXIF orientation, 1 to 8, or 0 if there is none. TensorFlow's decoders ignore it."""
    orientation = tf.constant(0, tf.int64)
    # What precedes the TIFF structure in a JPEG, a PNG and a WebP file (there, with a length).
    for marker, gap in [(b"Exif\0\0", 0), (b"eXIf", 0), (b"EXIF", 4)]:
        parts = tf.raw_ops.StringSplitV2(input=[encoded], sep=marker, maxsplit=1).values
        after = tf.concat([parts, [b""]], 0)[1]
        tiff = tf.io.decode_raw(tf.strings.substr(after, 0, 2**16), tf.uint8)[gap:]
        orientation = tf.maximum(orientation, _tiff_orientation(tf.cast(tiff, tf.int64)))
    return orientation


def _tiff_orientation(tiff: tf.Tensor) -> tf.Tensor:
    # Reads beyond the end find this zero.
    tiff = tf.pad(tiff, [[0, 1]])
    last = tf.size(tiff, tf.int64) - 1
    little_endian = tiff[0] == ord("I")

    def read(offset: tf.Tensor | int, size: int) -> tf.Tensor:
        places = tf.range(size, dtype=tf.int64)
        digits = tf.gather(tiff, tf.minimum(tf.cast(offset, tf.int64)[..., None] + places, last))
        return tf.reduce_sum(digits * 256 ** tf.where(little_endian, places, places[::-1]), -1)

    directory = read(4, 4)
    entries = directory + 2 + 12 * tf.range(read(directory, 2))
    found = (read(entries, 2) == _ORIENTATION_TAG) & (read(2, 2) == 42)
    return tf.reduce_max(tf.pad(tf.where(found, read(entries + 8, 2), 0), [[0, 1]]))

"""What an encoded image says of itself, read with core ops so that an exported graph can."""

import tensorflow as tf

_ORIENTATION_TAG, _LONG = 0x0112, 4


def starts_with(encoded: tf.Tensor, magic: bytes, at: int = 0) -> tf.Tensor:
    return tf.equal(tf.strings.substr(_padded(encoded, at), at, len(magic)), magic)


def contains(encoded: tf.Tensor, marker: bytes) -> tf.Tensor:
    return tf.size(_split(encoded, marker)) > 1


def number(encoded: tf.Tensor, at: int, size: int, little_endian: bool = True) -> tf.Tensor:
    """The unsigned integer in `size` bytes. Bytes beyond the end count as zeros."""
    digits = as_numbers(tf.strings.substr(_padded(encoded, at + size), at, size))
    powers = [256**place for place in range(size)]
    return tf.reduce_sum(digits * (powers if little_endian else powers[::-1]))


def as_numbers(encoded: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.io.decode_raw(encoded, tf.uint8), tf.int64)


def after(encoded: tf.Tensor, marker: bytes) -> tf.Tensor:
    """Up to 64 kB that follow the first `marker`; nothing if there is none."""
    return tf.strings.substr(tf.concat([_split(encoded, marker), [b""]], 0)[1], 0, 2**16)


def webp_pixels(encoded: tf.Tensor) -> tf.Tensor:
    """Each of WebP's three kinds of first chunk packs the width and the height differently."""
    extended = (number(encoded, 24, 3) + 1) * (number(encoded, 27, 3) + 1)
    bits = number(encoded, 21, 4)
    lossless = (bits % 2**14 + 1) * (bits // 2**14 % 2**14 + 1)
    lossy = number(encoded, 26, 2) % 2**14 * (number(encoded, 28, 2) % 2**14)
    simple = tf.where(starts_with(encoded, b"VP8L", 12), lossless, lossy)
    return tf.where(starts_with(encoded, b"VP8X", 12), extended, simple)


def orientation(encoded: tf.Tensor) -> tf.Tensor:
    """EXIF's or else XMP's, 1 to 8, or 0 if there is none. TensorFlow's decoders ignore it."""
    # What precedes the TIFF structure in a JPEG, a PNG and a WebP file (there, with a length).
    exif = [
        _tiff_orientation(as_numbers(after(encoded, marker))[gap:])
        for marker, gap in [(b"Exif\0\0", 0), (b"eXIf", 0), (b"EXIF", 4)]
    ]
    markers = (b'tiff:Orientation="', b"<tiff:Orientation>")
    xmp = [number(after(encoded, marker), 0, 1) - ord("0") for marker in markers]
    return tf.where(tf.reduce_max(exif) > 0, tf.reduce_max(exif), tf.nn.relu(tf.reduce_max(xmp)))


def _padded(encoded: tf.Tensor, length: int) -> tf.Tensor:
    return tf.strings.join([tf.strings.substr(encoded, 0, length + 32), b"\0" * length])


def _split(encoded: tf.Tensor, marker: bytes) -> tf.Tensor:
    return tf.raw_ops.StringSplitV2(input=[encoded], sep=marker, maxsplit=1).values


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
    values = tf.where(read(entries + 2, 2) == _LONG, read(entries + 8, 4), read(entries + 8, 2))
    return tf.reduce_max(tf.pad(tf.where(found, values, 0), [[0, 1]]))

"""The comparisons, in the order of the table."""

from typing import Any

from benchmarks import sweeps
from benchmarks.timing import FLOAT32, Row, processor_has

_VGG16 = ("materials captioners", "materials encoder")
_KERAS_SERVER = "keras_peers" if processor_has("avx512f") else "keras_without_onednn"


def _against_both(unit: str, job: str, keras: str = "keras_peers", **options: Any) -> Row:
    peers = {"Keras": f"{keras} {job}", "PyTorch": f"torch_peers {job}"}
    return Row(unit, f"ours {job}", peers, **options)


ROWS = {
    "encode": _against_both("Images", "encode", turns=3, inputs=_VGG16),
    "train_captioner": _against_both("Tokens", "train flickr8k", inputs=("materials training",)),
    "train_captioner_paper": _against_both(
        "Tokens", "train paper", turns=3, inputs=("materials training",)
    ),
    "decode": _against_both("Captions", "decode 0"),
    "decode_dropout": _against_both("Captions", "decode 0.2"),
    "serve": _against_both("Requests", "serve", _KERAS_SERVER, inputs=_VGG16),
    **sweeps.ROWS,
    "train_agreement": Row(
        "Examples",
        "ours train agreement",
        {"Keras": "keras_peers train_agreement"},
        precisions=(FLOAT32,),
        inputs=("materials training",),
    ),
}

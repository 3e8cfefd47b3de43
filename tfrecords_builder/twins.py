"""Keeps one picture from being in two splits, by the fingerprint of its pixels."""

import collections
from collections.abc import Iterable, Mapping

from tfdegen.data.records import Stored
from tfdegen.data.splits import are_too_many_twins
from tfdegen.errors import UserError


class Twins:
    """Watches the images that join the split `name`, of `size`, for those in the other splits."""

    def __init__(self, name: str, size: int, others: Mapping[str, list[Stored]]) -> None:
        self._name = name
        self._owners = {
            each.fingerprint: (split, each.file_name)
            for split, stored in others.items()
            for each in stored
        }
        self._smaller = {split: min(size, len(stored)) for split, stored in others.items()}
        self._found: dict[str, set[int]] = collections.defaultdict(set)

    def among(self, images: Iterable[Stored]) -> dict[str, str]:
        """By file name, why each twin is left out. Refuses once there are more than a few."""
        reasons = {}
        for image in images:
            if image.fingerprint not in self._owners:
                continue
            split, original = self._owners[image.fingerprint]
            reasons[image.file_name] = f"also in {split}"
            self._found[split].add(image.fingerprint)
            count, smaller = len(self._found[split]), self._smaller[split]
            if are_too_many_twins(count, smaller):
                raise UserError(
                    f"{count:,} or more of the '{self._name}' pictures are also in '{split}' "
                    f"({image.file_name} is its {original}), which would inflate every score; give "
                    "each split its own pictures, and list each picture once"
                )
        return reasons

"""A batch of scenes as arrays, and its JSON form."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from tfdegen.errors import UserError
from tfdegen.shapeworld.world import shapes
from tfdegen.shapeworld.world.draws import Array
from tfdegen.shapeworld.world.shapes import COLOR_NAMES, SHAPE_NAMES

ABSENT = -1


@dataclasses.dataclass(frozen=True, eq=False)
class Worlds:
    """N scenes with room for M objects each. Objects come first, and a later one is in front.

    Lengths are fractions of the image's side, with y downwards.
    """

    shape: Array  # int8 [N, M], an index into SHAPE_NAMES, or ABSENT
    color: Array  # int8 [N, M], an index into COLOR_NAMES, or ABSENT
    shade: Array  # float32 [N, M], from -1 (black) to 1 (white)
    center: Array  # float32 [N, M, 2], x and y
    size: Array  # float32 [N, M, 2], half the width and height before rotation
    rotation: Array  # float32 [N, M], clockwise turns

    def __len__(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Worlds:
        """Indexes every array alike; one whole number gives a batch of one."""
        if isinstance(index, int | np.integer):
            index = [index]
        return Worlds(*(array[index] for array in self.arrays()))

    def take(self, rows: Array) -> Worlds:
        """As `self[rows]`, but several times faster."""
        return Worlds(*(array.take(rows, axis=0) for array in self.arrays()))

    def objects(self, rows: Array, slots: Array | int) -> Worlds:
        """Single objects, as `self[rows, slots]` would give."""
        flat = Worlds(*(array.reshape(-1, *array.shape[2:]) for array in self.arrays()))
        return flat.take(rows * self.shape.shape[1] + slots)

    def arrays(self) -> tuple[Array, ...]:
        return self.shape, self.color, self.shade, self.center, self.size, self.rotation

    @property
    def present(self) -> Array:
        return self.shape != ABSENT

    @property
    def count(self) -> Array:
        return self.present.sum(axis=1)

    @property
    def area(self) -> Array:
        return shapes.area(self.shape, self.size)

    @property
    def radius(self) -> Array:
        return shapes.radius(self.shape, self.size)

    @property
    def combination(self) -> Array:
        """Each object's colour and shape as one of 56 classes (colour × 8 + shape), or ABSENT."""
        return np.where(self.present, self.color * len(SHAPE_NAMES) + self.shape, ABSENT)

    @classmethod
    def empty(cls, count: int, room: int) -> Worlds:
        names = [np.full((count, room), ABSENT, np.int8) for _ in range(2)]
        tails: list[tuple[int, ...]] = [(), (2,), (2,), ()]
        return cls(*names, *(np.zeros((count, room, *tail), np.float32) for tail in tails))

    @classmethod
    def concatenate(cls, batches: Sequence[Worlds]) -> Worlds:
        """Joins batches that have room for the same number of objects."""
        return cls(*map(np.concatenate, zip(*(batch.arrays() for batch in batches), strict=True)))

    def to_records(self) -> list[dict[str, Any]]:
        """JSON-ready scenes, with the keys that the original ShapeWorld uses."""
        numbers = [array.astype(np.float64).round(7).tolist() for array in self.arrays()[2:]]
        rows = zip(self.shape.tolist(), self.color.tolist(), *numbers, strict=True)
        return [
            {
                "entities": [
                    {
                        "id": number,
                        "shape": {"name": SHAPE_NAMES[shape], "size": {"x": size[0], "y": size[1]}},
                        "color": {"name": COLOR_NAMES[color], "shade": shade},
                        "center": {"x": center[0], "y": center[1]},
                        "rotation": rotation,
                    }
                    for number, (shape, color, shade, center, size, rotation) in enumerate(
                        zip(*row, strict=True)
                    )
                    if shape != ABSENT
                ]
            }
            for row in rows
        ]

    @classmethod
    def from_records(
        cls, records: Iterable[Any], place: Callable[[int], str] = "world {}".format
    ) -> Worlds:
        """Reads our scenes or the original ShapeWorld's.

        Args:
            records: each a scene, as `to_records` gives.
            place: says where a record came from, for errors.

        >>> square = {"name": "square", "size": {"x": 0.1, "y": 0.1}}
        >>> entity = {"shape": square, "color": {"name": "red"}, "center": {"x": 0.5, "y": 0.5}}
        >>> Worlds.from_records([{"entities": [entity]}, {"entities": []}]).count
        array([1, 0])
        """
        scenes = []
        for number, record in enumerate(records):
            try:
                entities = _Record.model_validate(record).entities
            except pydantic.ValidationError as error:
                problem = error.errors()[0]
                key = ".".join(map(str, problem["loc"])) or "world"
                raise UserError(f"{place(number)}: bad world; {key}: {problem['msg']}") from None
            entities.sort(key=lambda entity: entity.id)
            scenes.append(np.array([entity.numbers() for entity in entities]).reshape(-1, 8))
        counts = np.array([len(scene) for scene in scenes], int)
        worlds = cls.empty(len(scenes), counts.max(initial=1))
        present = np.arange(worlds.shape.shape[1]) < counts[:, None]
        numbers = np.concatenate([np.empty((0, 8)), *scenes])
        columns = np.split(numbers, [1, 2, 3, 5, 7], axis=1)
        for array, column in zip(worlds.arrays(), columns, strict=True):
            array[present] = column.reshape(-1, *array.shape[2:])
        return worlds


class Outlines:
    """The objects of some worlds, wherever they may be put. Object m of world n is n × M + m."""

    def __init__(self, worlds: Worlds) -> None:
        self._shape, self._area = worlds.shape.ravel(), worlds.area.ravel()
        self._size = np.ascontiguousarray(worlds.size.reshape(-1, 2).T)
        # As complex numbers, a rotation is a product.
        self._turn = np.ones(len(self._shape), np.complex64)
        angles = np.complex64(2j * np.pi) * worlds.rotation.ravel()
        np.exp(angles, out=self._turn, where=worlds.present.ravel())

    def overlap(self, first: Array, second: Array, gap: Array, points: int) -> tuple[Array, Array]:
        """The area that objects share, as fractions of the smaller and of the larger of each pair.

        Args:
            first, second: the numbers of each pair's objects.
            gap: complex64, the first's centre less the second's.
            points: how many in the smaller object the area is estimated from.
        """
        turned = self._area.take(second) < self._area.take(first)
        small = first + turned * (second - first)
        large = first + second - small
        unturn = self._turn.take(large).conj()
        terms = np.empty((3, len(gap)), np.complex64)
        np.multiply(self._turn.take(small), unturn, out=terms[0])
        np.multiply(terms[0], np.complex64(1j), out=terms[1])
        np.multiply(np.where(turned, -gap, gap), unturn, out=terms[2])
        maps = np.stack([terms.real, terms.imag], axis=1)
        maps[:2] *= self._size.take(small, axis=1)[:, None]
        maps /= self._size.take(large, axis=1)
        inside = shapes.points_inside(
            self._shape.take(small), self._shape.take(large), maps, points
        )
        share = inside / np.float32(points)
        return share, share * self._area.take(small) / self._area.take(large)


class _Point(pydantic.BaseModel):
    x: Annotated[float, pydantic.Field(ge=-1, le=2)]
    y: Annotated[float, pydantic.Field(ge=-1, le=2)]


class _Extent(pydantic.BaseModel):
    x: Annotated[float, pydantic.Field(gt=0, le=1)]
    y: Annotated[float, pydantic.Field(gt=0, le=1)]


class _Shape(pydantic.BaseModel):
    name: Literal[SHAPE_NAMES]  # type: ignore[valid-type]
    size: _Extent


class _Color(pydantic.BaseModel):
    name: Literal[COLOR_NAMES]  # type: ignore[valid-type]
    shade: Annotated[float, pydantic.Field(ge=-1, le=1)] = 0


class _Entity(pydantic.BaseModel):
    id: int = 0
    shape: _Shape
    color: _Color
    center: _Point
    rotation: pydantic.FiniteFloat = 0

    def numbers(self) -> tuple[float, ...]:
        """In the order of the arrays of Worlds."""
        names = SHAPE_NAMES.index(self.shape.name), COLOR_NAMES.index(self.color.name)
        center, size = self.center, self.shape.size
        return *names, self.color.shade, center.x, center.y, size.x, size.y, self.rotation % 1


class _Record(pydantic.BaseModel):
    entities: Annotated[list[_Entity], pydantic.Field(max_length=100)]

# Every relation between objects, and its negation: "A red square is not behind a circle."
worlds:
  objects: [4, 15]
  size: [0.1, 0.25]
  overlap: 0.25
  stacking: 0.2
  repetition: 0.2
captions:
  constructions: {spatial: 2, depth: 1, size: 1, shade: 1, sameness: 1, proximity: 1}
  omit_color: 0.3
  omit_shape: 0.3
  negation: 0.25
  false_captions:
    {second_world: 2, color: 2, shape: 2, swapped_attributes: 2, reversed_relation: 2, negation: 1}

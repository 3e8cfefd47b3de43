# Two objects: "A red square is to the left of a circle."
worlds:
  objects: [2, 2]
captions:
  constructions: {spatial: 1}
  omit_color: 0.2
  omit_shape: 0.2
  false_captions: {second_world: 2, color: 1, shape: 1, swapped_attributes: 3, reversed_relation: 2}

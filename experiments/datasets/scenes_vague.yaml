# The worlds of scenes, with sentences that often say less: "A red shape is above a shape."
worlds:
  objects: [2, 3]
  size: [0.22, 0.3]
  shade: 0.2
  gap: 0.04
  alignment: 0.15
captions:
  constructions: {spatial: 3, existential: 1}
  omit_color: 0.25
  omit_shape: 0.25
  false_captions: {second_world: 2, color: 1, shape: 1, swapped_attributes: 3, reversed_relation: 2}

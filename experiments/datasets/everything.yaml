# The whole language, in scenes of one to six objects.
worlds:
  objects: [1, 6]
  size: [0.15, 0.29]
  overlap: 0.5
  stacking: 0.15
  repetition: 0.35
withheld:
  combinations: [red triangle]
captions:
  constructions: {
    existential: 6, predication: 1,
    spatial: 6, depth: 6, size: 2, shade: 4, sameness: 2, proximity: 12,
    comparative: 2, superlative: 2, nearest: 2, selected_degree: 6, selected_sameness: 5,
    count: 8, partitive: 1, ratio: 2, proportion: 6, difference: 1, multiple: 1,
    and: 0.5, or: 0.5, if: 0.5, iff: 0.5,
  }
  omit_color: 0.55
  omit_shape: 0.15
  negation: 0.2
  second_world: twin
  false_captions: {
    second_world: 2, color: 1, shape: 1, binding: 1, swapped_attributes: 1, swapped_shapes: 3,
    reversed_relation: 2, swapped_directions: 2, negation: 1, number: 1, quantifier: 1,
    connective: 1,
  }

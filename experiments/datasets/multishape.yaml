# The same sentences as oneshape, with up to four objects in training and five in the test split.
worlds:
  objects: [1, 4]
withheld:
  combinations: [red triangle]
  counts: [5]
captions:
  constructions: {existential: 1}
  false_captions: {second_world: 1, color: 1, shape: 1, binding: 1}

# One object, and "There is a [colour] [shape]", as in the micro-worlds paper.
worlds:
  objects: [1, 1]
withheld:
  combinations: [red triangle]
captions:
  constructions: {existential: 1}
  false_captions: {second_world: 1, color: 1, shape: 1}

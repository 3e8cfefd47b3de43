# Two clauses and a connective: "If there is a red square then a circle is above a cross."
worlds:
  objects: [4, 15]
  size: [0.1, 0.25]
  overlap: 0.25
  repetition: 0.2
captions:
  constructions: {and: 1, or: 1, if: 1, iff: 1}
  clauses: {existential: 3, predication: 1, spatial: 1, count: 1}
  omit_color: 0.25
  omit_shape: 0.25
  false_captions: {second_world: 3, color: 2, shape: 2, reversed_relation: 1, connective: 1}

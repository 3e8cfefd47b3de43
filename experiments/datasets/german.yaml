# Every family of captions, in German: "Wenn es ein rotes Quadrat gibt, dann ist ein Kreis blau."
worlds:
  objects: [4, 8]
  size: [0.1, 0.25]
  overlap: 0.25
  repetition: 0.4
captions:
  language: german
  constructions: {existential: 1, spatial: 1, size: 1, superlative: 1, count: 1, proportion: 1, if: 1}
  clauses: {existential: 1, predication: 1}
  omit_color: 0.25
  omit_shape: 0.25
  false_captions: {second_world: 2, color: 1, shape: 1}

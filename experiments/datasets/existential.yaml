# Crowded worlds: "There is a red shape", "A square is red."
worlds:
  objects: [4, 15]
  size: [0.1, 0.25]
  overlap: 0.25
captions:
  constructions: {existential: 1, predication: 1}
  omit_color: 0.25
  omit_shape: 0.25
  false_captions: {second_world: 1, color: 1, shape: 1, binding: 1}

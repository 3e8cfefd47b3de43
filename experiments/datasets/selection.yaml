# Picking one object out: "The leftmost square is red", "The circle closer to the cross is blue."
worlds:
  objects: [4, 15]
  size: [0.1, 0.25]
  overlap: 0.25
  repetition: 0.2
captions:
  constructions: {superlative: 2, comparative: 2, nearest: 1}
  omit_color: 0.2
  omit_shape: 0.2
  false_captions: {second_world: 1, color: 1, shape: 1, binding: 1, reversed_relation: 2}

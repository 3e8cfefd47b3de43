# Two or three large, separate objects for a captioner. No two lie near a diagonal, so one of left,
# right, above and below plainly holds of each pair, and every sentence names both in full.
worlds:
  objects: [2, 3]
  size: [0.22, 0.3]
  shade: 0.2
  gap: 0.04
  alignment: 0.15
captions:
  constructions: {spatial: 1}
  false_captions: {second_world: 2, color: 1, shape: 1, swapped_attributes: 3, reversed_relation: 2}

# Counts, ratios and proportions: "Exactly two crosses are red", "Most blue shapes are circles."
worlds:
  objects: [4, 15]
  size: [0.1, 0.25]
  overlap: 0.25
  repetition: 0.55
captions:
  constructions: {count: 3, partitive: 1, ratio: 2, proportion: 3, difference: 1, multiple: 1}
  false_captions: {second_world: 2, color: 1, shape: 1, binding: 1, number: 1, quantifier: 1}

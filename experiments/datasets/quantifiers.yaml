# Counts, and "no", "most", "all", "every" and "not all", in worlds plain enough to learn from on a
# CPU. The test split has 5 objects, between the numbers that training has, or 8, beyond them.
worlds:
  objects: [2, 7]
  shapes: [square, triangle, cross, circle]
  colors: [red, green, blue, yellow]
  size: [0.14, 0.18]
  repetition: 0.4
withheld:
  counts: [5, 8]
captions:
  constructions: {count: 1, proportion: 1}
  false_captions: {second_world: 2, color: 1, shape: 1}

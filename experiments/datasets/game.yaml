# One large object in a small image, for the referential game. Seven of the 56 are withheld.
worlds:
  objects: [1, 1]
  size: [0.4, 0.55]
  resolution: 32
withheld:
  combinations:
    [red triangle, green square, blue cross, yellow ellipse, magenta circle, cyan pentagon, gray semicircle]

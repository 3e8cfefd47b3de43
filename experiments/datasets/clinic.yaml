# The scenes that the clinic's speaker describes: those of `scenes`, always with three objects.
worlds:
  objects: [3, 3]
  size: [0.22, 0.3]
  shade: 0.2
  gap: 0.04
  alignment: 0.15

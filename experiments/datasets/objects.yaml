# One object with nothing withheld, so that all 56 coloured shapes occur: for object recognition.
worlds:
  objects: [1, 1]
captions:
  constructions: {existential: 1}

# One meaning in several phrasings. The test split has only phrasings that training never has:
# "A shape which is red is a square", "A red cross is above a circle which is blue."
worlds:
  objects: [2, 3]
  shapes: [square, triangle, cross, circle]
  colors: [red, green, blue, yellow]
withheld:
  phrasings: [relative_object, relative+nominal]
captions:
  constructions: {existential: 1, spatial: 1}
  phrasings: {plain: 1, predicative: 1, nominal: 1, relative: 1, converse: 1}
  false_captions: {second_world: 1, color: 1, shape: 1, binding: 1, reversed_relation: 2}

# The worlds and captions of multishape, with textures, blur, less contrast and JPEG artefacts.
worlds:
  objects: [1, 4]
withheld:
  combinations: [red triangle]
  counts: [5]
captions:
  constructions: {existential: 1}
  false_captions: {second_world: 1, color: 1, shape: 1, binding: 1}
appearance:
  textures: [plain, stripes, checks, spots]
  blur: [0, 0.8]
  contrast: [0.6, 1]
  jpeg_quality: [40, 95]

# A baseline that never sees the image, and so should be at chance.
#
#   tfdegen train --config=shapeworld/caption_only --workdir=runs/caption_only
task: agreement
data:
  dataset: multishape
model:
  vision: none
training:
  steps: 2000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

# A baseline that never reads the caption, and so should be at chance.
#
#   tfdegen train --config=shapeworld/image_only --workdir=runs/image_only
task: agreement
data:
  dataset: multishape
model:
  language: none
training:
  steps: 2000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

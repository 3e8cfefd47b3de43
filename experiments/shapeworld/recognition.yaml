# Figure 5: the original CNN names one of 56 coloured shapes.
#
#   tfdegen train --config=shapeworld/recognition --workdir=runs/recognition
#
# About 4 CPU-minutes; about 94% right.
task: recognition
data:
  dataset: objects
training:
  steps: 5000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

# Figure 5: the original network on one shape, with the red triangle withheld.
#
#   tfdegen train --config=shapeworld/oneshape --workdir=runs/oneshape
#
# About 18 CPU-minutes; about 85% right.
task: agreement
data:
  dataset: oneshape
training:
  steps: 20000
  batch_size: 64
  learning_rate: 1e-4
  evaluate_every: 500
  validation_examples: 1000
  monitor: accuracy
  patience: null

# Figure 5: the original network on up to four shapes, and five in test.
#
#   tfdegen train --config=shapeworld/multishape --workdir=runs/multishape
#
# About 18 CPU-minutes; about 72% right.
task: agreement
data:
  dataset: multishape
training:
  steps: 20000
  batch_size: 64
  learning_rate: 1e-4
  evaluate_every: 500
  validation_examples: 1000
  monitor: accuracy
  patience: null

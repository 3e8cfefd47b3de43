# A relation network (Santoro et al., 2017) on the small CNN.
#
#   tfdegen train --config=shapeworld/relation --workdir=runs/relation
task: agreement
data:
  dataset: multishape
model:
  vision: small
  fusion: relation
  hidden_units: 128
training:
  steps: 2000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

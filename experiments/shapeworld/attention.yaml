# Stacked attention (Yang et al., 2016) on the small CNN.
#
#   tfdegen train --config=shapeworld/attention --workdir=runs/attention
task: agreement
data:
  dataset: multishape
model:
  vision: small
  fusion: attention
  hidden_units: 128
training:
  steps: 2000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

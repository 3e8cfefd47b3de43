# shapeworld/recognition without the red triangle, which the agreement data sets withhold.
# Its convolutions are the start of shapeworld/pretrained.
#
#   tfdegen train --config=shapeworld/pretraining --workdir=runs/pretraining
task: recognition
data:
  dataset: oneshape
training:
  steps: 5000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

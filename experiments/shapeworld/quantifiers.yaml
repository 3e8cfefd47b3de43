# A judge of counts and quantifiers, tested on other numbers of objects.
#
#   tfdegen train --config=shapeworld/quantifiers --workdir=runs/quantifiers
#
# About 1.5 CPU-minutes; about 99% right, and 98% on new numbers.
task: agreement
data:
  dataset: quantifiers
  captions_per_image: 8
model:
  vision: small
  object_loss: 0.3
  cell: gru
  fusion: counts
  hidden_units: 64
  output_dropout: 0
training:
  steps: 4000
  batch_size: 32
  learning_rate: 5e-3
  warmup_steps: 50
  decay: cosine
  clip_norm: 1
  validation_examples: 1000
  monitor: accuracy
  patience: null

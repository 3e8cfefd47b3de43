# A judge of several phrasings, tested on others.
#
#   tfdegen train --config=shapeworld/paraphrase --workdir=runs/paraphrase
#
# About 1.5 CPU-minutes; about 96% right, and 94% on new phrasings.
task: agreement
data:
  dataset: paraphrase
  captions_per_image: 8
model:
  vision: small
  object_loss: 0.3
  cell: gru
  fusion: cells
  hidden_units: 64
  output_dropout: 0
training:
  steps: 3000
  batch_size: 32
  learning_rate: 5e-3
  warmup_steps: 50
  decay: cosine
  clip_norm: 1
  validation_examples: 1000
  monitor: accuracy
  patience: null

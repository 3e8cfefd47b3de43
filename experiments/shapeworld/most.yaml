# A judge of "most" on displays of dots, for `tfdegen most`.
#
#   tfdegen train --config=shapeworld/most --workdir=runs/most
#
# Under a CPU-minute; over 99% right.
task: agreement
data:
  dataset: most
  captions_per_image: 2
model:
  vision: small
  language: bag_of_words
  fusion: counts
  hidden_units: 64
  output_dropout: 0
training:
  steps: 1500
  batch_size: 32
  learning_rate: 5e-3
  warmup_steps: 50
  decay: cosine
  clip_norm: 1
  validation_examples: 1000
  monitor: accuracy
  patience: null

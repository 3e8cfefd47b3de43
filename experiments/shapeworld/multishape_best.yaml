# The best judge of multishape. Its side loss reads the world record.
#
#   tfdegen train --config=shapeworld/multishape_best --workdir=runs/multishape_best
#
# About 2 CPU-minutes; over 99% right.
task: agreement
data:
  dataset: multishape
  captions_per_image: 8
model:
  vision: small
  object_loss: 1
  language: bag_of_words
  fusion: cells
  hidden_units: 32
  output_dropout: 0
training:
  steps: 4000
  batch_size: 64
  learning_rate: 8e-3
  warmup_steps: 50
  decay: cosine
  validation_examples: 2000
  monitor: accuracy
  patience: null

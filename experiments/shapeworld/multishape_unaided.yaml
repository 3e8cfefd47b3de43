# A judge of multishape that learns from yes and no alone, with no side loss.
#
#   tfdegen train --config=shapeworld/multishape_unaided --workdir=runs/multishape_unaided
#
# About 6 CPU-minutes; over 99.5% right.
task: agreement
data:
  dataset: multishape
  captions_per_image: 16
model:
  vision: small
  language: bag_of_words
  fusion: cells
  hidden_units: 32
  output_dropout: 0
training:
  steps: 12000
  batch_size: 64
  learning_rate: 8e-3
  warmup_steps: 50
  decay: cosine
  weight_decay: 0.02
  evaluate_every: 1000
  validation_examples: 2000
  monitor: accuracy
  patience: null

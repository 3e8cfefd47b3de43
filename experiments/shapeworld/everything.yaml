# A judge of the whole language. Its side loss reads the world record.
#
#   tfdegen train --config=shapeworld/everything --workdir=runs/everything
#
# About 15 CPU-minutes; over 95% right on the probe.
task: agreement
data:
  dataset: everything
  captions_per_image: 10
  both_labels: true
model:
  vision: slots
  fusion: slots
  slots: 6
  object_loss: 0.1
  cell: gru
  units: 64
  embedding_size: 48
  hidden_units: 128
  output_dropout: 0
training:
  steps: 14000
  batch_size: 32
  learning_rate: 3e-3
  warmup_steps: 100
  decay: cosine
  weight_decay: 0.02
  clip_norm: 2
  evaluate_every: 2000
  validation_examples: 4000
  monitor: accuracy
  patience: null

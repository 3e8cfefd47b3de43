# The captioner of `make demo`. Its side loss reads the world record.
#
#   tfdegen train --config=shapeworld/demo --workdir=runs/demo
#
# About 2 minutes on 2 cores; about 97% of its sentences are true.
task: scene_captioning
data:
  dataset: scenes
  captions_per_image: 2
model:
  vision: small
  object_loss: 3
  units: 224
  embedding_size: 256
  image_at_every_step: true
training:
  steps: 4000
  batch_size: 48
  learning_rate: 6e-3
  warmup_steps: 50
  decay: cosine
  weight_decay: 0.05
  clip_norm: 1
  evaluate_every: 500
  validation_examples: 1000
  monitor: true_rate
  patience: null

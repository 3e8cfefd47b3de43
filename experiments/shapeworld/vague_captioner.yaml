# The demo's captioner, on sentences that are often vague, so that empty speech is possible.
#
#   tfdegen train --config=shapeworld/vague_captioner --workdir=runs/vague_captioner
#
# About 2 CPU-minutes; about 91% of its sentences are true.
task: scene_captioning
data:
  dataset: scenes_vague
  captions_per_image: 2
model:
  vision: small
  object_loss: 3
  units: 224
  embedding_size: 256
  image_at_every_step: true
training:
  steps: 2400
  batch_size: 48
  learning_rate: 6e-3
  warmup_steps: 50
  decay: cosine
  weight_decay: 0.05
  clip_norm: 1
  evaluate_every: 500
  validation_examples: 1000
  monitor: loss
  patience: null

task: scene_captioning
data:
  dataset: scenes
  captions_per_image: 4
model:
  vision: small
  object_loss: 3
  units: 128
  embedding_size: 32
  first_state_activation: tanh
  image_at_every_step: true
training:
  steps: 2000
  batch_size: 64
  learning_rate: 5e-3
  warmup_steps: 50
  decay: cosine
  clip_norm: 1
  evaluate_every: 250
  validation_examples: 500
  monitor: true_rate
  patience: null

# A sender and a receiver learn a code of three symbols.
#
#   tfdegen train --config=shapeworld/game --workdir=runs/game
#
# Under a CPU-minute; about 99% success with one distractor.
task: reference_game
data:
  dataset: game
model:
  symbols: 10
  length: 3
  train_distractors: 4
training:
  steps: 2500
  batch_size: 32
  learning_rate: 3e-3
  warmup_steps: 50
  decay: cosine
  clip_norm: 1
  validation_examples: 1000
  monitor: success
  patience: null

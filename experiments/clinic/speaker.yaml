# One network that describes, names, understands and repeats. It learns to see by a side loss that
# reads the world record.
#
#   tfdegen train --config=clinic/speaker --workdir=runs/speaker
#   tfdegen examine --workdir=runs/speaker --lesion=broca
task: speaker
training:
  steps: 2000
  batch_size: 32
  learning_rate: 8e-3
  warmup_steps: 50
  decay: cosine
  weight_decay: 0.05
  evaluate_every: 500
  validation_examples: 200
  monitor: quotient
  patience: null

# Names 2,200 nouns aloud, for comparison with patients. See docs/naming.md.
task: naming
training:
  steps: 2000
  batch_size: 192
  learning_rate: 0.015
  decay: cosine
  evaluate_every: 500
  patience: null

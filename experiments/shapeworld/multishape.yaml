task: agreement
data:
  dataset: multishape
training:
  steps: 20000
  batch_size: 64
  learning_rate: 1e-4
  evaluate_every: 500
  validation_examples: 1000
  monitor: accuracy
  patience: null

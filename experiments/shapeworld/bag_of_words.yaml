# The original network, with the mean of the word embeddings in place of the LSTM.
#
#   tfdegen train --config=shapeworld/bag_of_words --workdir=runs/bag_of_words
task: agreement
data:
  dataset: multishape
model:
  language: bag_of_words
training:
  steps: 2000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

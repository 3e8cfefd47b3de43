# The original network on a frozen CNN. First train shapeworld/pretraining into runs/pretraining.
# For frozen word vectors too, set model.word_vectors and model.embedding_size.
#
#   tfdegen train --config=shapeworld/pretrained --workdir=runs/pretrained
task: agreement
data:
  dataset: multishape
model:
  pretrained_vision: runs/pretraining
  freeze_vision: true
training:
  steps: 2000
  batch_size: 64
  learning_rate: 1e-3
  evaluate_every: 250
  validation_examples: 1000
  monitor: accuracy
  patience: null

# As flickr8k_gru, with an LSTM.
#
#   tfdegen train --config=captioning/flickr8k_lstm --data_dir=data/flickr8k --workdir=runs/lstm
#
# About 3 CPU-minutes; BLEU-4 about 16.
task: captioning
data:
  min_word_count: 5
model:
  cell: lstm
  units: 512
  normalize_features: true
  first_state_activation: relu
  first_state_dropout: 0.5
training:
  steps: 800
  learning_rate: 2.5e-3
  warmup_steps: 30
  decay: cosine

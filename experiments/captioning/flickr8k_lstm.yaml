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
  steps: 4000

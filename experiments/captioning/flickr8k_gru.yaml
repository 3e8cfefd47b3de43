task: captioning
data:
  min_word_count: 5
model:
  cell: gru
  units: 512
  normalize_features: true
  first_state_activation: relu
  first_state_dropout: 0.5
training:
  steps: 800
  learning_rate: 2.5e-3
  warmup_steps: 30
  decay: cosine

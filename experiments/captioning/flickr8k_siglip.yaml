# The best Flickr8k captioner: SigLIP's embedding, and attention over its 7×7 grid.
#
#   tfrecords_builder --encoder=siglip --output_dir=data/siglip ...
#   tfdegen train --config=captioning/flickr8k_siglip --data_dir=data/siglip --workdir=runs/siglip
#
# About 8 CPU-minutes. Decode with --beam_size=3.
task: captioning
data:
  min_word_count: 5
  consensus: 1
model:
  cell: gru
  units: 384
  embedding_size: 256
  normalize_features: true
  first_state_activation: tanh
  image_at_every_step: true
  habituation: true
  attention_units: 192
  feature_dropout: 0.3
  first_state_dropout: 0.3
  embedding_dropout: 0.2
  grid_dropout: 0.3
  attention_dropout: 0.1
  output_dropout: 0.4
  label_smoothing: 0.1
  length_penalty: 0.7
training:
  steps: 2000
  learning_rate: 3e-3
  warmup_steps: 30
  decay: cosine
  weight_decay: 0.25
  evaluate_every: 1000
  patience: null

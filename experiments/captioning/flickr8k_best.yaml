# The best Flickr8k captioner on the same features.
#
#   tfdegen train --config=captioning/flickr8k_best --data_dir=data/flickr8k --workdir=runs/best
#
# About 6 CPU-minutes; BLEU-4 about 18.5, or 20.5 with --beam_size=3.
task: captioning
data:
  min_word_count: 5
model:
  cell: gru
  units: 384
  embedding_size: 256
  normalize_features: true
  first_state_activation: tanh
  image_at_every_step: true
  habituation: true
  feature_dropout: 0.6
  first_state_dropout: 0.3
  embedding_dropout: 0.2
  output_dropout: 0.4
  length_penalty: 0.7
training:
  steps: 2200
  learning_rate: 3e-3
  warmup_steps: 30
  decay: cosine
  weight_decay: 0.25
  patience: 2

# The paper's GRU, sized for Flickr8k on a CPU.
#
#   tfdegen train --config=captioning/flickr8k_gru --data_dir=data/flickr8k --workdir=runs/gru
#
# About 1.5 minutes on 2 cores; BLEU-4 about 17.5.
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

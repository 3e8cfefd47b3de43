# The captioner's decoder as a language model of a folder of CHAT or text files.
#
#   tfdegen train --config=language/transcripts --data_dir=transcripts --workdir=runs/language
task: language_model
model:
  units: 256
  embedding_size: 128
  max_words: 30
  first_state_activation: tanh
  embedding_dropout: 0.2
  output_dropout: 0.4
training:
  batch_size: 64
  learning_rate: 2e-3
  patience: 3

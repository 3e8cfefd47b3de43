# As coco_gru, with the paper's LSTM. For frozen GloVe vectors, as the authors had, add
# --set=model.word_vectors=glove.840B.300d.txt
#
#   tfdegen train --config=captioning/coco_lstm --data_dir=data/coco --workdir=runs/coco_lstm
#
# The paper reports BLEU-4 20.6 and METEOR 20.0. This has not been trained on the whole of COCO.
task: captioning
data:
  vocabulary_size: 10000
model:
  cell: lstm
  units: 512
  embedding_size: 300
  first_state_activation: relu
  first_state_dropout: 0.5
training:
  batch_size: 150
  learning_rate: 1e-3
  patience: 1

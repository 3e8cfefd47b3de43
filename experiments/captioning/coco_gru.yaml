# The captioning paper's GRU, with its authors' settings. For the second model of Table 1, add
# --set=model.train_dropout=0.2. The authors froze GloVe vectors, which cannot be bundled: add
# --set=model.word_vectors=glove.840B.300d.txt, or the embeddings are learnt.
#
#   tfdegen train --config=captioning/coco_gru --data_dir=data/coco --workdir=runs/coco_gru
#
# The paper reports BLEU-4 20.1 and METEOR 19.8. This has not been trained on the whole of COCO.
task: captioning
data:
  vocabulary_size: 10000
model:
  cell: gru
  units: 1536
  embedding_size: 300
  first_state_activation: relu
  first_state_dropout: 0.5
training:
  batch_size: 150
  learning_rate: 1e-3
  patience: 1

# A map of a pretrained model: dropout of the output of each block in turn.
lesions:
  - {kind: dropout, sites: ["block.*"], strengths: [0, 0.01, 0.03, 0.1, 0.3]}

# The captioning paper's lesion, at four depths of a decoder of 30 blocks.
lesions:
  - kind: dropout
    sites: [block.3, block.12, block.21, block.29]
    strengths: [0, 0.05, 0.1, 0.2, 0.4]

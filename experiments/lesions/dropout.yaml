# The conditions of the captioning paper's Table 1.
lesions:
  - {kind: dropout, strengths: [0, 0.2, 0.4, 0.6, 0.8]}

# Lesions of the sender in the referential game.
lesions:
  - {kind: dropout, strengths: [0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1]}
  - {kind: random_removal, strengths: [0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1]}
  - {kind: pruning, site: features, strengths: [0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1]}

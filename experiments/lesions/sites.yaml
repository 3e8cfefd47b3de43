# Lost units at each of a model's sites, in shares that cost a quarter and a half of its performance.
lesions:
  - {kind: random_removal, sites: ["*"], severities: [0.25, 0.5]}

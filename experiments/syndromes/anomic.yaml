# For clinic/speaker. Half of the way from concepts to words is lost, and the concepts are whole.
lesions:
  - {kind: random_removal, site: retrieval, strength: 0.5, schedule: progressive}

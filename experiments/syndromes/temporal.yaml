# For clinic/speaker: the second free strength of a fit. It takes comprehension and names.
lesions:
  - {kind: random_removal, site: hearing, strength: 0.68, schedule: progressive}
  - {kind: random_removal, site: meaning, strength: 0.2, schedule: progressive}
  - {kind: weight_noise, site: meaning, strength: 1.6, schedule: progressive}
  - {kind: weight_noise, site: retrieval, strength: 1.7, schedule: progressive}

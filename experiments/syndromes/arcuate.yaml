# For clinic/speaker: the third free strength of a fit. It takes repetition.
lesions:
  - {kind: random_removal, site: buffer, strength: 0.65, schedule: progressive}
  - {kind: random_removal, site: hearing, strength: 0.35, schedule: progressive}
  - {kind: attenuation, site: output, strength: 0.25, schedule: progressive}
  - {kind: random_removal, site: retrieval, strength: 0.1, schedule: progressive}

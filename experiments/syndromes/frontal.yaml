# For clinic/speaker: the first free strength of a fit to battery scores. It takes fluency.
lesions:
  - {kind: attenuation, site: syntax, strength: 0.85, schedule: progressive}
  - {kind: random_removal, site: retrieval, strength: 0.25, schedule: progressive}

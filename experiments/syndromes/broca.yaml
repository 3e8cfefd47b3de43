# For clinic/speaker. The drive from syntax is weakened, and some of the other two is lost.
lesions:
  - {kind: attenuation, site: syntax, strength: 0.82, schedule: progressive}
  - {kind: random_removal, site: retrieval, strength: 0.25, schedule: progressive}
  - {kind: random_removal, site: buffer, strength: 0.45, schedule: progressive}

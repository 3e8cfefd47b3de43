# For clinic/speaker. Most of the sequencer's output is lost, with some of the ways to words.
lesions:
  - {kind: random_removal, site: syntax, strength: 0.8, schedule: progressive}
  - {kind: random_removal, site: retrieval, strength: 0.25, schedule: progressive}
  - {kind: random_removal, site: buffer, strength: 0.5, schedule: progressive}

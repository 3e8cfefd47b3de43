# For clinic/speaker. The concepts themselves fade, for speaking and for understanding alike.
lesions:
  - {kind: random_removal, site: meaning, strength: 0.58, schedule: progressive}

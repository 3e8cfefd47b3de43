# For clinic/speaker. Most of what is heard is lost, and the links of concepts to objects and to
# words are scrambled.
lesions:
  - {kind: random_removal, site: hearing, strength: 0.76, schedule: progressive}
  - {kind: random_removal, site: meaning, strength: 0.2, schedule: progressive}
  - {kind: weight_noise, site: meaning, strength: 1.8, schedule: progressive}
  - {kind: weight_noise, site: retrieval, strength: 1.8, schedule: progressive}

# For clinic/speaker. The direct route from heard to spoken words is cut, with slight damage at
# each end.
lesions:
  - {kind: random_removal, site: buffer, strength: 0.63, schedule: progressive}
  - {kind: random_removal, site: hearing, strength: 0.3, schedule: progressive}
  - {kind: attenuation, site: output, strength: 0.2, schedule: progressive}

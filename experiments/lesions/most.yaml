# Weakened vision, for the "most" experiment. Each display gets damage of its own.
lesions:
  - {kind: noise, site: features, strengths: [0, 2, 4, 8]}

# Every kind of lesion of the recurrent state, both controls, and weakened vision.
lesions:
  - {kind: dropout, strengths: [0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8]}
  - {kind: dropout_unscaled, strengths: [0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8]}
  - {kind: noise, strengths: [0, 0.25, 0.5, 0.75, 1, 1.5]}
  - {kind: attenuation, strengths: [0, 0.2, 0.4, 0.6, 0.8]}
  - {kind: removal, strengths: [0, 0.05, 0.1, 0.2, 0.4]}
  - {kind: random_removal, strengths: [0, 0.05, 0.1, 0.2, 0.4, 0.6]}
  - {kind: pruning, strengths: [0, 0.2, 0.4, 0.6, 0.8]}
  - {kind: weight_noise, strengths: [0, 0.5, 1, 1.5, 2, 3, 4]}
  - {kind: temperature, strengths: [0, 0.3, 0.5, 0.7, 0.85, 1, 1.5, 2.5]}
  - {kind: attenuation, site: features, strengths: [0, 0.3, 0.5, 0.7, 0.9]}
  - {kind: attenuation, site: first_state, strengths: [0, 0.3, 0.5, 0.7, 0.9]}

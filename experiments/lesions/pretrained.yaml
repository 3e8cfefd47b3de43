# For a pretrained model, whose useful strengths are not known beforehand: lasting damage to a
# random share of units at the way in, in every block, and at the way out.
lesions:
  - {kind: random_removal, site: embedding, severities: [0.25, 0.5]}
  - {kind: random_removal, site: "block.*", severities: [0.25, 0.5]}
  - {kind: random_removal, site: state, severities: [0.25, 0.5]}
patients: 4

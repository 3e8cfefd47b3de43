# One lasting lesion at each site of a captioner.
lesions:
  - {kind: dropout, schedule: patient, site: features, strengths: [0, 0.5, 0.8]}
  - {kind: dropout, schedule: patient, site: first_state, strengths: [0, 0.5, 0.8]}
  - {kind: dropout, schedule: patient, site: embedding, strengths: [0, 0.5, 0.8]}
  - {kind: dropout, schedule: patient, site: state, strengths: [0, 0.5, 0.8]}
  - {kind: dropout, schedule: patient, site: output, strengths: [0, 0.5, 0.8]}

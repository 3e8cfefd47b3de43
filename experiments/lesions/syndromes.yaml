# For clinic/speaker: each syndrome as it grows. At 1 it is as `--lesion` gives it.
lesions:
  - {syndrome: broca, strengths: [0, 0.5, 0.75, 1, 1.25]}
  - {syndrome: wernicke, strengths: [0, 0.5, 0.75, 1, 1.25]}
  - {syndrome: conduction, strengths: [0, 0.5, 0.75, 1, 1.25]}
  - {syndrome: anomic, strengths: [0, 0.5, 0.75, 1, 1.25]}
  - {syndrome: alzheimer, strengths: [0, 0.5, 0.75, 1, 1.25]}

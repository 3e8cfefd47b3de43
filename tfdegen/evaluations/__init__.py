"""What is asked of a model. Add your own with `register`."""

# Importing these registers them. A model's default is the first that suits it.
from tfdegen.evaluations import battery, choices, describing, likelihood, naming  # noqa: F401
from tfdegen.evaluations.evaluation import Evaluation, Predict, choose, offered, register
from tfdegen.evaluations.examination import Examination

__all__ = ["Evaluation", "Examination", "Predict", "choose", "offered", "register"]

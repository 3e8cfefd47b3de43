"""Lesions: the value, its kinds, and how it acts at a model's sites. No TensorFlow on import."""

from tfdegen.lesion.choosing import as_flag, choose
from tfdegen.lesion.draws import Draws
from tfdegen.lesion.kinds import KINDS, Kind, register
from tfdegen.lesion.networks import lesioned
from tfdegen.lesion.sites import Site
from tfdegen.lesion.study import Series, Study, read_study
from tfdegen.lesion.syndromes import SYNDROMES, Syndrome
from tfdegen.lesion.value import Condition, Lesion, Lesions, Seed, with_sites

__all__ = [
    "KINDS",
    "SYNDROMES",
    "Condition",
    "Draws",
    "Kind",
    "Lesion",
    "Lesions",
    "Seed",
    "Series",
    "Site",
    "Study",
    "Syndrome",
    "as_flag",
    "choose",
    "lesioned",
    "read_study",
    "register",
    "with_sites",
]

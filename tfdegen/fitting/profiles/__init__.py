"""Fits a naming network, and its rivals, to how people's responses divide among the categories."""

from tfdegen.fitting.profiles.fitter import Fitter, default_lesions
from tfdegen.fitting.profiles.profile import Profile, read_profiles

__all__ = ["Fitter", "Profile", "default_lesions", "read_profiles"]

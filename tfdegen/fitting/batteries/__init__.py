"""Fits the clinic's speaker to people's scores on an aphasia battery."""

from tfdegen.fitting.batteries.fitter import FREE, BatteryFitter
from tfdegen.fitting.batteries.profile import BatteryProfile, read_batteries

__all__ = ["FREE", "BatteryFitter", "BatteryProfile", "read_batteries"]

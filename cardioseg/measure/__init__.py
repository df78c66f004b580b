"""Measurements and their checks. Nothing here needs torch."""

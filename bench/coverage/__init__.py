"""Simulations of how often intervals cover and tests err."""

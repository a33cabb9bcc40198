"""Pixels in, a row of numbers out."""

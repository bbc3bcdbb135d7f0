"""Choosing the photos to keep from one shoot."""

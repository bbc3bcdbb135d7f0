"""Culling: the choice of the photos to keep from one shoot."""

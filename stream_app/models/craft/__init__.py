"""Craft: how well a photo is made, whatever it shows."""

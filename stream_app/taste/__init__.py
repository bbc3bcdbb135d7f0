"""Taste, by online EM: the E step, the M step, and personal scores. The mathematics is in `models/taste`."""

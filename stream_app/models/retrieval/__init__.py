"""What people mean by a search: a vector index, label codes, and ranking by feedback.

Equation numbers refer to Cheung and Chan, "Multiple User Behavior Learning for Enhancing Interactive Image
Retrieval".
"""

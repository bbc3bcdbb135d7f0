"""The retrieval model: a vector index, label codes, and ranking by relevance feedback.

Equation numbers refer to Cheung and Chan, "Multiple User Behavior Learning for Enhancing Interactive Image
Retrieval".
"""

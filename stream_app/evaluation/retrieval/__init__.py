"""The experiments on retrieval.

"The paper" is Cheung and Chan, "Multiple User Behavior Learning for Enhancing Interactive Image Retrieval".
"""

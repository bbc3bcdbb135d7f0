"""What each person finds beautiful: a shared scorer, topics by online EM, and a personal correction.

Equation numbers refer to Nguyen and Kelle, "Personalized Image Aesthetic Prediction".
"""

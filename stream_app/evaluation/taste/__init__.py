"""The experiments on taste. "The paper" is Nguyen and Kelle, "Personalized Image Aesthetic Prediction"."""

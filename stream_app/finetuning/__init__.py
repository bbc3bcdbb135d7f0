"""Fine-tuning an encoder on ratings, as in section 3.1 of the taste paper. Only this package imports PyTorch."""

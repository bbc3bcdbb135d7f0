"""The evaluation of the product on any data, beside the papers' methods and other baselines."""

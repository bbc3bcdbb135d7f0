"""The routes under `/v1`. A docstring here is the description in the OpenAPI document."""

"""Schemathesis calls every route with input that it makes up from the OpenAPI document."""

import subprocess

import pytest

from tests.photos import photo
from tests.service import EYEFUL, Service, environment

KEY = "a-key-for-schemathesis"
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


@pytest.mark.faults
def test_no_input_brings_a_server_error_or_an_answer_that_the_document_rules_out(tmp_path):
    with Service(tmp_path, "--encoder", "classic", EYEFUL_API_KEY=KEY) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        # The first ids that it makes up are small numbers.
        service.http.post("images?wait=true", files=[("file", (str(seed), photo(seed))) for seed in range(10)])
        service.rate([(0, image, 1 + image % 5) for image in range(5)])
        command = [EYEFUL.with_name("schemathesis"), "run", service.url + "/openapi.json", "--checks", CHECKS]
        command += ["--header", f"Authorization: Bearer {KEY}", "--seed", "0", "--generation-database", "none"]
        command += ["--phases", "coverage,fuzzing", "--max-examples", "15", "--suppress-health-check", "all"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=environment())
        assert result.returncode == 0, result.stdout + service.output()
        assert service.settle()["failing"] == []
        assert "Traceback" not in service.output()

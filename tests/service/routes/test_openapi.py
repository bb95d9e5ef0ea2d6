"""schemathesis makes requests from /openapi.json, and holds the answers to it.

For a long search, set SIMCORE_EXAMPLES to the number of requests for each route.
"""

import os
import subprocess
import sys

from support.serving import ON_THE_STRICTER

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
EXAMPLES = os.environ.get("SIMCORE_EXAMPLES")


@ON_THE_STRICTER
def test_the_answers_are_those_that_openapi_json_describes(serve, tmp_path):
    with serve() as served:
        api = served.admin
        api.ok("PATCH", f"/v1/operator/tenants/{api.tenant_id}", json={"max_running": 0})
        api.submit()
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {api.key}", "--seed", "1", "--no-color"),
            *("--checks", f"{CHECKS},response_schema_conformance", "--request-timeout", "300"),
            *("--max-examples", EXAMPLES or "3", "--suppress-health-check", "all"),
            *("--phases", "examples,fuzzing,coverage,stateful" if EXAMPLES else "examples,fuzzing"),
            # These would lock it out, or switch runs off, which is a 503 on purpose.
            *("--exclude-operation-id", "revoke_key", "--exclude-operation-id", "change_flags"),
        ]
        direct = os.environ | {"no_proxy": "127.0.0.1", "PYTHONHASHSEED": "0"}
        done = subprocess.run(command, cwd=tmp_path, env=direct, capture_output=True, text=True)
        print(done.stdout, done.stderr)
        assert done.returncode == 0
        assert api.ok("GET", "/v1/admin/audit?limit=10")["next_cursor"]  # its requests got in

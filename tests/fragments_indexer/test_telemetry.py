"""The libraries under the model are told not to report home, before they can."""

import os
import subprocess
import sys

import pytest

UP_TO_THE_RUNTIMES_IMPORT = """
import os, pathlib, sys

def stop_there(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(*map(os.getenv, ["ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"]), flush=True)
        os._exit(0)

sys.addaudithook(stop_there)
import fragments_indexer as indexer
"""


@pytest.mark.parametrize(
    "use",
    [
        "indexer.Embedder(indexer.DEFAULT_MODEL, pathlib.Path.home()).load()",
        "import fragments_indexer._server",
    ],
    ids=["fastembed", "qdrant-client"],
)
def test_telemetry_is_off_before_onnx_runtime_loads(use):
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    command = [sys.executable, "-c", UP_TO_THE_RUNTIMES_IMPORT + use]
    assert subprocess.check_output(command, env=environment).split() == [b"1", b"1"]

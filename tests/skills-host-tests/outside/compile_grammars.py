"""Compiles each JSON Schema on standard input, one to a line, with xgrammar, and prints the errors."""

import sys
from unittest.mock import MagicMock

import tvm_ffi  # noqa: F401 - It would take the stand-in below for PyTorch, so it is loaded first.

# xgrammar imports these gigabytes to sample from a model. Its compiler is native and uses neither.
sys.modules.update(torch=MagicMock(), transformers=MagicMock())

import xgrammar

single_bytes = xgrammar.TokenizerInfo([bytes([byte]) for byte in range(256)])
compiler = xgrammar.GrammarCompiler(single_bytes, max_threads=1)
schemas = sys.stdin.readlines()
for schema in schemas:
    try:
        compiler.compile_json_schema(schema)
    except RuntimeError as error:
        print(str(error).strip(), "in", schema.strip())
print(len(schemas), "tried")

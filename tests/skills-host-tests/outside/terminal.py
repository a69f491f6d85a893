"""Runs a program on a terminal, types a line of standard input at each prompt, and prints all."""

import contextlib
import os
import pty
import sys

lines = sys.stdin.buffer.readlines()
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.argv[1], sys.argv[1:])
shown = b""
# Linux ends a terminal's output with an error.
with contextlib.suppress(OSError):
    while part := os.read(terminal, 4096):
        shown += part
        if lines and shown.endswith((b"): ", b"[y/N] ")):
            os.write(terminal, lines.pop(0))
os.waitpid(child, 0)
sys.stdout.buffer.write(shown)

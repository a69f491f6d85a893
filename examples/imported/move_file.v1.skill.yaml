contract_format: 1
name: move_file
version: "1.0.0"
title: Move File
description: >-
  Move or rename files and directories. Can move files between directories and
  rename them in a single operation. If the destination exists, the operation will
  fail. Works across different directories and can be used for simple renaming within
  the same directory. Both source and destination must be within allowed
  directories.
destructive: true
open_world: false
input_schema:
  properties:
    destination:
      type: string
    source:
      type: string
  required:
  - source
  - destination
  type: object
  x-foreign: true
output_schema:
  additionalProperties: false
  properties:
    content:
      type: string
  required:
  - content
  type: object
  x-foreign: true
timeout_ms: 30000
error_codes:
- code: FAILED
  description: The skill could not do what was asked. The message says why.

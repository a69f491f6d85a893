contract_format: 1
name: read_text_file
version: "1.0.0"
title: Read Text File
description: >-
  Read the complete contents of a file from the file system as text. Handles
  various text encodings and provides detailed error messages if the file cannot be
  read. Use this tool when you need to examine the contents of a single file. Use the
  'head' parameter to read only the first N lines of a file, or the 'tail'
  parameter to read only the last N lines of a file. Operates on the file as text
  regardless of extension. Only works within allowed directories.
read_only: true
open_world: false
input_schema:
  properties:
    head:
      description: If provided, returns only the first N lines of the file
      type: number
    path:
      type: string
    tail:
      description: If provided, returns only the last N lines of the file
      type: number
  required:
  - path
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

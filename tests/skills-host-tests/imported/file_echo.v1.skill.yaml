contract_format: 1
name: file_echo
version: "1.0.0"
description: Gives back a file.
read_only: true
input_schema:
  additionalProperties: false
  properties:
    file:
      format: byte
      type: string
  required:
  - file
  type: object
  x-foreign: true
output_schema:
  properties:
    result:
      format: byte
      type: string
  required:
  - result
  type: object
  x-foreign: true
timeout_ms: 30000
error_codes:
- code: FAILED
  description: The skill could not do what was asked. The message says why.

contract_format: 1
name: math_add
version: "1.0.0"
description: Adds two numbers.
input_schema:
  properties:
    a:
      type: integer
    b:
      type: integer
  required:
  - a
  - b
  type: object
  x-foreign: true
output_schema:
  properties:
    sum:
      type: integer
  required:
  - sum
  type: object
  x-foreign: true
timeout_ms: 30000
error_codes:
- code: FAILED
  description: The skill could not do what was asked. The message says why.

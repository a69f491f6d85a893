contract_format: 1
name: data_parse_json
version: "1.0.0"
description: >-
  Parses a JSON array of objects, or JSON Lines. Values keep their types and
  their nesting.
owner: data-team
tags:
- data
read_only: true
input_schema:
  additionalProperties: false
  properties:
    file:
      description: The file, in UTF-8.
      format: byte
      type: string
  required:
  - file
  type: object
output_schema:
  description: Records with named fields.
  properties:
    columns:
      description: The column names, in the order in which the file first gives them.
      items:
        type: string
      type: array
    rows:
      description: >-
        One object for each record, keyed by column name. A field that a record lacks
        is left out.
      items:
        additionalProperties: true
        type: object
      type: array
  required:
  - columns
  - rows
  type: object
timeout_ms: 30000
error_codes:
- code: NOT_TEXT
  description: The file is not Unicode text.
- code: EMPTY_FILE
  description: The file holds no JSON value.
- code: INVALID_JSON
  description: The file is not JSON or JSON Lines.
- code: NOT_A_RECORD
  description: A record is not an object.
- code: REPEATED_KEY
  description: An object has the same key twice.
- code: INEXACT_NUMBER
  description: A number would change if it were read.
- code: TOO_LARGE
  description: The file has too many objects, or is nested too deeply.
accepts:
  mime:
  - application/json
  - application/x-ndjson

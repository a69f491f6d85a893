contract_format: 1
name: data_parse_csv
version: "1.0.0"
description: >-
  Parses a CSV file whose first row names the columns. Cells stay text; blank
  rows are skipped.
owner: data-team
tags:
- data
read_only: true
input_schema:
  $defs:
    Delimiter:
      description: The character between the cells of a row.
      oneOf:
      - const: ","
        description: A comma.
        type: string
      - const: ;
        description: A semicolon.
        type: string
      - const: "\t"
        description: A tab.
        type: string
      - const: "|"
        description: A vertical bar.
        type: string
  additionalProperties: false
  properties:
    delimiter:
      anyOf:
      - $ref: "#/$defs/Delimiter"
      - type: "null"
      description: The character between cells. Left out, it is the only one that fits the file.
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
  description: The file has no header row.
- code: AMBIGUOUS_DELIMITER
  description: More than one delimiter fits the file.
- code: BAD_HEADER
  description: A column has no name, or the name of another.
- code: RAGGED_ROW
  description: A row has more or fewer cells than the header.
- code: BAD_QUOTING
  description: A quoted cell is not closed, or has text after its closing quote.
- code: TOO_LARGE
  description: The table is too large to return.
accepts:
  mime:
  - text/csv
  - text/tab-separated-values

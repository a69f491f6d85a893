contract_format: 1
name: text_extract_keywords
version: "1.0.0"
description: Lists the most frequent words of a text, leaving out words such as "the".
deprecated: Use version 2, which also gives counts.
tags:
- text
read_only: true
input_schema:
  additionalProperties: false
  properties:
    limit:
      default: 10
      description: The most words to return.
      maximum: 100
      minimum: 1
      type: integer
    text:
      description: The text to read.
      type: string
  required:
  - text
  type: object
output_schema:
  items:
    type: string
  type: array
timeout_ms: 30000

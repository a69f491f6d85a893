contract_format: 1
name: text_extract_keywords
version: "2.0.0"
description: Counts the most frequent words of a text, leaving out words such as "the".
owner: data-team
note: Ties keep the order of the text, as in version 1.
tags:
- text
read_only: true
input_schema:
  additionalProperties: false
  properties:
    exclude:
      default: []
      description: More words to leave out, in any case.
      items:
        type: string
      maxItems: 1000
      type: array
    limit:
      default: 10
      description: The most words to return.
      maximum: 100
      minimum: 1
      type: integer
    text:
      description: The text to read.
      maxLength: 100000
      type: string
  required:
  - text
  type: object
output_schema:
  $defs:
    Keyword:
      description: A word and its frequency.
      properties:
        count:
          description: How often it occurs.
          maximum: 18446744073709551615
          minimum: 1
          type: integer
        word:
          description: The word, in lower case.
          type: string
      required:
      - word
      - count
      type: object
  description: The keywords of a text.
  properties:
    keywords:
      description: The most frequent first; equally frequent words in the order of the text.
      items:
        $ref: "#/$defs/Keyword"
      type: array
  required:
  - keywords
  type: object
timeout_ms: 30000
accepts:
  mime:
  - text/plain
  tags:
  - prose

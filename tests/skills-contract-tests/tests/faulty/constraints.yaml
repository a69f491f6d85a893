name: sample
description: A sample.
output_schema: {}
input_schema:
  type: object
  properties:
    a: {type: string, pattern: "[a-"}
    b: {patternProperties: {"(a": {}}}
    c: {type: integer, minimum: 5, maximum: 1}
    d: {type: string, maxLenght: 5}
    e: {type: string, format: byte, allowed_mime_types: [image/pgn]}
    f: {type: string, allowed_mime_types: [image/png]}
    name: {type: string}
  required: [nmae]

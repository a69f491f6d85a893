name: a
description: Each part could be met, were the input not closed and the format not a bound.
input_schema:
  properties:
    pair: { type: object, properties: { first: {} }, minProperties: 2 }
    level: { type: integer, format: uint8, minimum: 300 }
output_schema: {}

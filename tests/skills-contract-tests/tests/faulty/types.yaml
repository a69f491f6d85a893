name: sample
description: A sample.
output_schema: {}
input_schema:
  type: object
  properties:
    a: {type: strng}
    b: {type: float}
    c: {type: [string, null]}
    d: {type: string, enum: [one, 2]}

name: sample
description: A sample.
output_schema: {}
input_schema:
  type: object
  properties:
    a: {allOf: [{type: string}, {type: integer}]}
    b: {type: integer, minimum: 0, maximum: 18446744073709551615}

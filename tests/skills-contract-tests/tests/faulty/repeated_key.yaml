name: sample
description: A sample.
output_schema: {}
input_schema:
  type: object
  properties:
    a: {type: string}
    a: {type: integer}

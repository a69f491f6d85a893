name: sample
description: A sample.
output_schema: {}
input_schema:
  type: object
  properties:
    a: string
    b: {type: string, required: true}
    c: {type: array, items: [{type: string}]}
    d: {type: string, minLength: -1}
    e: {enum: red}

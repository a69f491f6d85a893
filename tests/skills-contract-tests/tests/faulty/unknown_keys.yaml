name: sample
descripton: A sample.
input_schema: {type: object}
output_schema: {}
error_codes:
  - code: A
    description: One.
    colour: red

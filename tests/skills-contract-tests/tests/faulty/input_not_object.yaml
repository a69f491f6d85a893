name: sample
description: A sample.
input_schema:
  type: string
output_schema: {}

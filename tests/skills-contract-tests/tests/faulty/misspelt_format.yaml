name: sample
description: A sample.
output_schema: {}
input_schema:
  properties:
    at: {type: string, format: datetime}

name: sample
description: A sample.
input_schema: !include other.yaml
output_schema: {}

name: a sample
description: A sample.
input_schema: {type: object}
output_schema: {}
timeout_ms: 0
error_codes:
  - {code: not_found, description: One.}
  - {code: TIMEOUT, description: Two.}

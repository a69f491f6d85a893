name: sample
description: A sample.
version: 1.2
input_schema: {type: object}
output_schema: {}
timeout_ms: 3s
tags: finance
read_only: yes
error_codes: [NOT_FOUND]

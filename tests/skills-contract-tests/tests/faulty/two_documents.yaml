name: sample
description: A sample.
input_schema: {type: object}
output_schema: {}
---
name: sample
description: A sample.
input_schema: {type: object}
output_schema: {}

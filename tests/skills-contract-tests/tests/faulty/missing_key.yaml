name: sample
description: A sample.
input_schema: {type: object}

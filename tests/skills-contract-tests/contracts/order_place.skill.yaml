name: order_place
version: 2.1.0
description: Places an order.
tags: [shop]
input_schema:
  type: object
  required: [sku]
  properties:
    sku: { type: string, pattern: "^[A-Z]{3}$" }
    quantity: { type: integer, minimum: 1, maximum: 10, default: 1, unit: boxes }
    speed: { enum: [standard, next-day], default: standard }
    photo: { type: string, format: byte }
    token: { type: string, writeOnly: true }
output_schema:
  type: object
  required: [lines]
  properties:
    lines:
      type: array
      items: { $ref: "#/$defs/Line" }
    warnings: { type: array, minItems: 1, items: { type: string }, default: [none] }
  $defs:
    Line:
      type: object
      required: [text]
      properties:
        text: { type: string, maxLength: 30 }
timeout_ms: 3500
max_concurrency: 4
retry_policy: { max_attempts: 2, backoff_ms: 1, on: [OUT_OF_STOCK] }
error_codes:
  - code: OUT_OF_STOCK
    description: None is left.
    retryable: true

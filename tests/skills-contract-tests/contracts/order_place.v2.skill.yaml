# The contract in docs/contract-files.md, whose example is compiled against it.
name: order_place
version: 2.1.0
description: Places an order.
input_schema:
  type: object
  required: [sku]
  properties:
    sku: { type: string, pattern: "^[A-Z]{3}$" }
    quantity: { type: integer, minimum: 1, maximum: 10, default: 1, unit: boxes }
output_schema:
  type: object
  required: [order_id]
  properties:
    order_id: { type: string }
timeout_ms: 3500
error_codes:
  - code: OUT_OF_STOCK
    description: None is left.
    retryable: true

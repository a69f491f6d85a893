contract_format: 1
name: invoice_read
version: "1.2.0"
description: Reads the amount from an invoice of the given date.
owner: accounts-payable
goal:
  description: Saves typing invoices in by hand.
  value: 4.0
  unit: minutes
note: Each invoice that was misread is now an example case.
tags:
- finance
- documents
read_only: true
input_schema:
  additionalProperties: false
  properties:
    date:
      pattern: ^\d{4}-\d{2}-\d{2}$
      type: string
    is_torn:
      default: false
      type: boolean
  required:
  - date
  type: object
output_schema:
  maximum: 4294967295
  minimum: 0
  type: integer
timeout_ms: 30000

contract_format: 1
name: amount_validate
version: "1.0.0"
description: >-
  Passes on an invoice whose amount is at most 100,000, with at most two decimal
  places.
owner: finance-team
tags:
- finance
read_only: true
input_schema:
  additionalProperties: false
  description: What an invoice says.
  properties:
    amount:
      description: The total with tax, before any payment, in the invoice's currency.
      minimum: 0.01
      type: number
    invoice_number:
      description: The number that the seller gave the invoice.
      pattern: ^([A-Z]{2}-)?\d{8,12}$
      type: string
    issue_date:
      description: The day on which it was issued.
      format: date
      type: string
    seller_name:
      description: Who issued it.
      maxLength: 100
      type: string
  required:
  - invoice_number
  - issue_date
  - amount
  - seller_name
  type: object
output_schema:
  description: What an invoice says.
  properties:
    amount:
      description: The total with tax, before any payment, in the invoice's currency.
      minimum: 0.01
      type: number
    invoice_number:
      description: The number that the seller gave the invoice.
      pattern: ^([A-Z]{2}-)?\d{8,12}$
      type: string
    issue_date:
      description: The day on which it was issued.
      format: date
      type: string
    seller_name:
      description: Who issued it.
      maxLength: 100
      type: string
  required:
  - invoice_number
  - issue_date
  - amount
  - seller_name
  type: object
timeout_ms: 30000
error_codes:
- code: ABOVE_LIMIT
  description: The amount needs a person's approval.
- code: TOO_PRECISE
  description: The amount has more than two decimal places.

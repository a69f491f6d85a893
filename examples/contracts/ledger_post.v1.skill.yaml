contract_format: 1
name: ledger_post
version: "1.0.0"
description: Posts an invoice to the ledger, unless its seller and number are there already.
owner: finance-team
tags:
- finance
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
  $defs:
    Invoice:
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
  description: An invoice in the ledger.
  properties:
    invoice:
      $ref: "#/$defs/Invoice"
      description: What was posted.
    line:
      description: Its line in the ledger, counted from 1.
      maximum: 18446744073709551615
      minimum: 0
      type: integer
  required:
  - line
  - invoice
  type: object
timeout_ms: 30000
error_codes:
- code: ALREADY_POSTED
  description: The ledger holds an invoice with this seller and number.
- code: LEDGER_DAMAGED
  description: A line of the ledger cannot be read, so nothing is added until it is repaired.
  fault: true

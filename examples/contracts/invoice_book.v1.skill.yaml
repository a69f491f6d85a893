contract_format: 1
name: invoice_book
version: "1.0.0"
description: Reads an invoice, checks its amount and posts it to the ledger.
owner: finance-team
goal:
  description: Saves checking an invoice and booking it.
  value: 2.0
  unit: minutes
tags:
- finance
input_schema:
  additionalProperties: false
  description: The document to read.
  properties:
    image_bytes:
      description: The file's bytes, in Base64.
      format: byte
      type: string
  required:
  - image_bytes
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
- code: IMAGE_CORRUPT
  description: The file could not be decoded.
- code: NO_INVOICE_DETECTED
  description: The file holds no invoice.
- code: FIELD_MISSING
  description: An invoice was found, but a required field was not.
- code: ABOVE_LIMIT
  description: The amount needs a person's approval.
- code: TOO_PRECISE
  description: The amount has more than two decimal places.
- code: ALREADY_POSTED
  description: The ledger holds an invoice with this seller and number.
- code: LEDGER_DAMAGED
  description: A line of the ledger cannot be read, so nothing is added until it is repaired.
  fault: true

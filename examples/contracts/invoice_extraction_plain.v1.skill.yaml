contract_format: 1
name: invoice_extraction_plain
version: "1.0.0"
description: >-
  Reads an invoice as `invoice_extraction` does, but only from plain text of up
  to 64 KiB.
owner: finance-team
tags:
- finance
read_only: true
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
timeout_ms: 3500
error_codes:
- code: IMAGE_CORRUPT
  description: The file could not be decoded.
- code: NO_INVOICE_DETECTED
  description: The file holds no invoice.
- code: FIELD_MISSING
  description: An invoice was found, but a required field was not.

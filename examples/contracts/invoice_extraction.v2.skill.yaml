contract_format: 1
name: invoice_extraction
version: "2.0.0"
description: |-
  Reads the number, date, amount, currency and seller from an invoice or a credit note.

  Takes a Factur-X or ZUGFeRD PDF, or else a PDF with a text layer or plain text in English,
  German, French, Dutch or Chinese. Does not check that the invoice is genuine.
owner: finance-team
goal:
  description: Saves typing an invoice in.
  value: 3.0
  unit: minutes
note: Takes any invoice number and credit notes, and adds `currency` and `source`.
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
  $defs:
    Source:
      description: A part of the file.
      oneOf:
      - const: xml
        description: >-
          The embedded Factur-X or ZUGFeRD data, which is exact. It is not compared with
          the page.
        type: string
      - const: text
        description: The printed text, read by rules.
        type: string
  description: What an invoice or a credit note says.
  properties:
    amount:
      description: The total with tax, before any payment. Negative for a credit note.
      type: number
    currency:
      description: >-
        The amount's ISO 4217 code. Null if the page does not settle it, as with a bare
        "$".
      pattern: ^[A-Z]{3}$
      type:
      - string
      - "null"
    invoice_number:
      description: The number that the seller gave it, as printed.
      type: string
    issue_date:
      description: The day on which it was issued.
      format: date
      type: string
    seller_name:
      description: Who issued it.
      type: string
    source:
      $ref: "#/$defs/Source"
      description: Where the values were read.
  required:
  - invoice_number
  - issue_date
  - amount
  - currency
  - seller_name
  - source
  type: object
timeout_ms: 3500
error_codes:
- code: IMAGE_CORRUPT
  description: The file could not be decoded.
- code: NO_INVOICE_DETECTED
  description: The file holds no invoice.
- code: FIELD_MISSING
  description: An invoice was found, but a required field was not.
fallback:
  skill: invoice_extraction_plain@2
isolate:
  memory: 512MiB
accepts:
  mime:
  - application/pdf
  - text/plain
  pattern: "%PDF-|(?i:invoice|rechnung|factu(re|ur)|credit ?(not[ae]|memo)|gutschrift|avoir n)|发票"
priority: 20

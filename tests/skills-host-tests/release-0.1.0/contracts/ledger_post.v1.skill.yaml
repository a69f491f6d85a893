contract_format: 1
name: ledger_post
version: "1.0.0"
description: Posts an entry to the ledger.
tags:
- finance
scopes:
- ledger
input_schema:
  additionalProperties: false
  properties:
    entry:
      type: string
    token:
      type: string
      writeOnly: true
  required:
  - entry
  - token
  type: object
output_schema:
  type: string
timeout_ms: 30000

name: formats
description: Has defaults in formats that only the executor's validator knows.
input_schema:
  type: object
  properties:
    address: { type: string, format: ip, default: "192.0.2.1" }
    no_address: { type: string, format: ip, default: nowhere }
output_schema: {}

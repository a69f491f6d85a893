name: sample
description: A sample.
output_schema: {}
input_schema:
  type: object
  properties:
    a: {$ref: "#/$defs/Adress"}
    b: {$ref: "other.yaml#/Address"}
    c:
      $ref: #/$defs/Address
    d: {$dynamicRef: "#node"}
    e: {$ref: "#/properties"}
  $defs:
    Address: {type: string}

name: shapes
description: Takes a value of each shape.
input_schema:
  type: object
  properties:
    nullable: { type: [string, "null"] }
    anything: {}
    never: false
    list: { type: array, minItems: 1, items: { type: string } }
    map: { type: object, additionalProperties: { type: integer } }
    open: { type: object }
    half_open:
      type: object
      properties: { a: { type: string } }
      additionalProperties: { type: integer }
    patterned:
      type: object
      properties: { a: { type: string } }
      patternProperties: { ^x-: { type: boolean } }
    byte: { type: integer, minimum: 0, maximum: 255 }
    count: { type: integer, minimum: 1 }
    small: { type: integer, format: int16 }
    signed: { type: integer, minimum: -5, maximum: 5 }
    wide: { type: integer, minimum: -1, maximum: 18446744073709551615 }
    level: { enum: [1, 2, 3] }
    mixed: { enum: [auto, 1.5, true, null] }
    pair:
      type: array
      prefixItems: [{ type: string }, { type: integer }]
      minItems: 2
      maxItems: 2
    row: { type: array, prefixItems: [{ type: string }], items: { type: integer } }
    tree: { $ref: "#/$defs/Tree" }
    nested: { $ref: "#/$defs/Nested" }
    again: { $ref: "#" }
    figure: { $ref: "#/$defs/Figure" }
    target:
      oneOf:
        - { type: object, required: [id], properties: { id: { type: [integer, "null"] } } }
        - type: object
          required: [id, owner]
          properties: { id: { type: integer }, owner: { type: string } }
        - { type: object, required: [url], properties: { url: { type: string } } }
    label:
      anyOf:
        - { enum: [none] }
        - { type: object, properties: { none: { type: "null" }, name: { type: string } } }
        - { type: array, items: { type: string } }
    both:
      type: object
      properties: { c: { type: string } }
      anyOf:
        - { required: [a], properties: { a: { type: string } } }
        - { required: [b], properties: { b: { type: integer } } }
    extended:
      allOf:
        - $ref: "#/$defs/Base"
        - { required: [size], properties: { size: { type: integer } } }
    conditional:
      type: object
      properties: { express: { type: boolean, default: true } }
      if: { required: [express] }
      then: { required: [phone], properties: { phone: { type: string } } }
    settings: { $ref: "#/$defs/Settings" }
  $defs:
    Base: { type: object, properties: { name: { type: string } } }
    Tree:
      type: object
      properties:
        children: { type: array, items: { $ref: "#/$defs/Tree" } }
        parent: { anyOf: [{ $ref: "#/$defs/Tree" }, { type: "null" }] }
    Nested: { type: array, items: { $ref: "#/$defs/Nested" } }
    Figure:
      oneOf:
        - type: object
          required: [kind, size]
          properties: { kind: { const: circle }, size: { type: integer } }
        - type: object
          required: [kind, size]
          properties: { kind: { const: square }, size: { type: integer }, inner: { $ref: "#/$defs/Figure" } }
    Settings:
      type: object
      properties:
        offset: { type: integer, default: -3 }
        ratio: { type: number, default: -1 }
        names: { type: array, items: { type: string }, default: [a] }
        note: { type: [string, "null"], default: null }
        base: { $ref: "#/$defs/Base", default: { name: plain } }
        limit: { type: [integer, string], default: all }
        refused: { type: array, minItems: 1, default: [] }
output_schema: { type: "null" }

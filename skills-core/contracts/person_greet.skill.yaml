# The contract in the documentation of `contract!`.
name: person_greet
description: Greets a person.
input_schema:
  type: object
  required: [name]
  properties:
    name: { type: string, minLength: 1 }
output_schema: { type: string }
error_codes:
  - code: PERSON_UNKNOWN
    description: Nobody has this name.

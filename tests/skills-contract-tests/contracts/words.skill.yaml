# Words that mean something to Rust, to Markdown or to the generated module.
name: _odd-words_
description: |
  See [Missing], <b>, <T> and https://example.com/a_b. */ "{braces}"

  ```
  compile_error!("this is no doc test");
  ```

      compile_error!("nor is this");

  > - 1. ~~~
input_schema:
  type: object
  additionalProperties: true
  properties:
    type: { type: string, description: "Turned \u202e text,\r    and a `Vec<[u8]>`" }
    self: { type: string }
    Self: { type: string }
    crate: { type: string }
    gen: { type: string }
    userId: { type: string }
    user_id: { type: string }
    user_id_2: { type: string }
    extra: { type: string }
    2fa: { type: string }
    "": { type: string }
    _: { type: string }
    a/b~c d%: { type: string, default: slash }
    größe: { type: string }
    "{}`": { type: string }
    mood: { enum: ["+1", "-1", "", a b, a_b, AB, Self, self, "1", yes, no, "😀", error] }
    string: { $ref: "#/$defs/String" }
    option: { $ref: "#/$defs/Option" }
    error: { $ref: "#/$defs/Error" }
    result: { $ref: "#/$defs/a%20b~1Result" }
  $defs:
    String: { type: object, properties: { text: { type: string } } }
    Option: { enum: [None, Some, Ok, Err] }
    Error: { type: object, properties: { code: { type: integer } } }
    a b/Result: { type: object, properties: { ok: { type: boolean } } }
output_schema: { $ref: "#/$defs/String", $defs: { String: { type: [string, "null"] } } }
error_codes:
  - { code: INTERNAL, description: "A {code} of [its] own." }
  - { code: SELF, description: A keyword. }
  - { code: TYPE, description: A keyword. }
  - { code: A_1, description: One. }
  - { code: A1, description: Another. }

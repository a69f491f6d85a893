//! What the types of `contract!` call.

use schemars::{Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use skills_contract::json::from_checked;

use crate::define::marks::mark_fitting;

/// Reads an optional field. Left alone, serde would take `null` for absence.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Reads a field that may be `null`. Left alone, serde would let it be absent too.
pub fn required<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    T::deserialize(deserializer)
}

/// A value that the macro wrote.
pub fn value(json: &str) -> Value {
    from_checked(json).expect("the macro wrote JSON")
}

/// A part of a file's schema, whose `$defs` move to where the generator keeps its own.
pub fn schema(generator: &mut SchemaGenerator, json: &str) -> Schema {
    let path = generator.settings().definitions_path.trim_matches(['#', '/']);
    let json = json.replace(r##""$ref":"#/$defs/"##, &format!(r##""$ref":"#/{path}/"##));
    let mut schema = value(&json);
    mark_fitting(&mut schema);
    let mut schema = Schema::try_from(schema).expect("the macro wrote a schema");
    if let Some(Value::Object(definitions)) = schema.remove("$defs") {
        generator.definitions_mut().extend(definitions);
    }
    schema
}

/// An `Input` without fields, which a function need not take.
#[diagnostic::on_unimplemented(
    message = "the function takes no input, but its contract file has fields",
    label = "add the parameter `#[input] input: {Self}`"
)]
pub trait Fieldless: Sized {
    fn discard(self) {}
}

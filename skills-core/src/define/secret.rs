use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::define::write;

/// An input that never shows in an error, a log or `Debug`. Its schema is
/// that of `T`, marked `writeOnly`.
///
/// Only a typed call can serialise it. Any other attempt is an error, so that
/// a struct that holds one cannot be logged as JSON by accident.
///
/// ```
/// use skills_core::Secret;
///
/// let token = Secret::new("hunter2".to_owned());
/// assert_eq!(token.expose(), "hunter2");
/// assert_eq!(format!("{token:?}"), "Secret(..)");
/// assert!(serde_json::to_string(&token).is_err());
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret<T>(T);

impl<T> Secret<T> {
    /// Hides a value.
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    /// Borrows the value.
    pub const fn expose(&self) -> &T {
        &self.0
    }

    /// Unwraps the value.
    pub fn into_exposed(self) -> T {
        self.0
    }
}

impl<T> From<T> for Secret<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl<T: Serialize> Serialize for Secret<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if write::reveals_secrets() {
            self.0.serialize(serializer)
        } else {
            Err(ser::Error::custom("a `Secret` is only serialised as the input of a typed call"))
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Secret<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The error of `T` may quote the value.
        (T::deserialize(deserializer).map(Self))
            .map_err(|_| de::Error::custom("the secret is not of the form wanted"))
    }
}

impl<T: JsonSchema> JsonSchema for Secret<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Secret_{}", T::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("skills_core::Secret<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<T>();
        schema.insert("writeOnly".to_owned(), true.into());
        schema
    }
}

//! Reads JSON that may be nested deeper than serde_json allows by default.

/// Deserialises text whose depth the executor has already checked.
pub fn from_checked<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer)
}

use serde_json::Value;

/// The JSON type of a value. Each value has exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JsonType {
    Array,
    Object,
    String,
    /// A whole number, even if it is written as `1.0`.
    Integer,
    /// A number that is not an integer.
    Number,
    Boolean,
    Null,
}

use JsonType::*;

impl JsonType {
    pub const ALL: [Self; 7] = [Array, Object, String, Integer, Number, Boolean, Null];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Array(_) => Array,
            Value::Object(_) => Object,
            Value::String(_) => String,
            Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() != 0.0) => Number,
            Value::Number(_) => Integer,
            Value::Bool(_) => Boolean,
            Value::Null => Null,
        }
    }

    /// The name in the keyword `type`.
    pub fn name(self) -> &'static str {
        ["array", "object", "string", "integer", "number", "boolean", "null"][self as usize]
    }

    /// Whether `type: name` allows values of this type.
    pub fn is_allowed_by(self, name: &str) -> bool {
        name == self.name() || self == Integer && name == "number"
    }
}

//! Deserialises from the tape as serde_json does from a `Value`.
//!
//! simd-json's own deserializer cannot say where it failed, and a wrapper that
//! tracks the path would compile every input type a second time.

use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::source::Source;
use super::{Elements, Members, Node, View, integers};

/// The name by which `serde_json::value::RawValue` asks for the text of a value.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// The parser turns an integer into a float only if it is at least this far from zero.
const BEYOND_I64: f64 = -(i64::MIN as f64);

/// A validated input, ready to be deserialised.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub(super) root: Node<'a>,
    /// The input as it was sent.
    pub text: &'a [u8],
    pub(super) token_starts: &'a [u32],
}

impl fmt::Debug for Arguments<'_> {
    /// Leaves out the text, which may hold a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments").finish_non_exhaustive()
    }
}

impl Arguments<'_> {
    /// Deserialises the input.
    #[inline]
    pub fn read<T: de::DeserializeOwned>(self) -> Result<T, ReadError> {
        T::deserialize(Reader(self.root, &Source::new(self)))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a>(Node<'a>, &'a Source<'a>);

/// A type refused a value that its schema accepts.
#[derive(Debug)]
pub struct ReadError(Box<ErrorDetails>);

#[derive(Debug)]
struct ErrorDetails {
    message: String,
    address: Option<usize>,
}

impl ReadError {
    pub(crate) fn pointer(&self, root: Node<'_>) -> String {
        root.pointer_to(self.0.address.unwrap_or_default())
    }

    /// Records where the error arose. The first call wins, since it comes from the innermost value.
    #[cold]
    fn at(mut self, node: Node<'_>) -> Self {
        self.0.address.get_or_insert(node.address());
        self
    }
}

impl de::Error for ReadError {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new(ErrorDetails { message: message.to_string(), address: None }))
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for ReadError {}

impl<'de> Reader<'de> {
    #[cold]
    fn mismatch(self, expected: &dyn de::Expected) -> ReadError {
        let found = match self.0.view() {
            View::Null => Unexpected::Other("null"),
            View::Bool(value) => Unexpected::Bool(value),
            View::Unsigned(value) => Unexpected::Unsigned(value),
            View::Signed(value) => Unexpected::Signed(value),
            View::Float(value) => Unexpected::Float(value),
            View::String(text) => Unexpected::Str(text),
            View::Array(_) => Unexpected::Seq,
            View::Object(_) => Unexpected::Map,
        };
        ReadError::invalid_type(found, expected)
    }

    #[cold]
    fn raw_value<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let mut text = serde_json::Deserializer::from_slice(self.1.text_from(self.0));
        text.deserialize_newtype_struct(RAW_VALUE, visitor).map_err(ReadError::custom)
    }

    /// Whether the number was written as an integer, and `value` would be written with other digits.
    #[cold]
    fn is_rounded_integer(self, value: f64) -> bool {
        integers::literal(self.1.text_from(self.0))
            .is_some_and(|sent| !sent.contains(['.', 'e', 'E']) && sent != value.to_string())
    }

    #[inline]
    fn number<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.0.view() {
            View::Unsigned(value) => visitor.visit_u64(value),
            View::Signed(value) => visitor.visit_i64(value),
            View::Float(value) => visitor.visit_f64(value),
            _ => Err(self.mismatch(&visitor)),
        }
    }
}

/// Each method calls only the visits that suit its type, so that less code is compiled per type.
macro_rules! forward {
    ($target:ident: $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, ReadError> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.0.view() {
            View::Null => visitor.visit_unit(),
            View::Bool(value) => visitor.visit_bool(value),
            View::Float(value) if value.abs() >= BEYOND_I64 && self.is_rounded_integer(value) => {
                Err(ReadError::custom("an integer of more than 64 bits would be rounded"))
            }
            View::Unsigned(_) | View::Signed(_) | View::Float(_) => self.number(visitor),
            View::String(text) => visitor.visit_borrowed_str(text),
            View::Array(_) => self.deserialize_seq(visitor),
            View::Object(_) => self.deserialize_map(visitor),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.0.view() {
            View::String(text) => visitor.visit_borrowed_str(text),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.0.view() {
            View::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let View::Array(elements) = self.0.view() else {
            return Err(self.mismatch(&visitor));
        };
        let length = elements.left;
        let mut items = Items { elements, source: self.1 };
        match visitor.visit_seq(&mut items) {
            Ok(_) if items.elements.left > 0 => {
                Err(ReadError::invalid_length(length, &"fewer elements"))
            }
            result => result,
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.0.view() {
            View::Object(members) => visitor.visit_map(Entries { members, value: self }),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        match self.0.view() {
            View::String(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            View::Object(members) if members.left == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries { members, value: self }))
            }
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        if name == RAW_VALUE {
            return self.raw_value(visitor);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_unit()
    }

    forward!(number:
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64());
    forward!(deserialize_str: deserialize_char() deserialize_string() deserialize_identifier());
    forward!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));
    forward!(deserialize_map: deserialize_struct(&'static str, &'static [&'static str]));
    forward_to_deserialize_any!(bool unit unit_struct bytes byte_buf);
}

struct Items<'de> {
    elements: Elements<'de>,
    source: &'de Source<'de>,
}

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = ReadError;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, ReadError> {
        let Some(element) = self.elements.next() else { return Ok(None) };
        seed.deserialize(Reader(element, self.source)).map(Some).map_err(|error| error.at(element))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.elements.left)
    }
}

struct Entries<'de> {
    members: Members<'de>,
    /// The value of the key that was read last.
    value: Reader<'de>,
}

impl<'de> de::MapAccess<'de> for Entries<'de> {
    type Error = ReadError;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, ReadError> {
        let Some((key, value)) = self.members.next() else { return Ok(None) };
        self.value.0 = value;
        seed.deserialize(Key(key)).map(Some).map_err(|error| error.at(value))
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, ReadError> {
        seed.deserialize(self.value).map_err(|error| error.at(self.value.0))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.members.left)
    }
}

/// A key is a string, which a map may want as a number, a boolean or a variant.
struct Key<'de>(&'de str);

macro_rules! parse_key {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
            match serde_json::from_str(self.0) {
                Ok(value) => visitor.$visit(value),
                Err(_) => Err(ReadError::invalid_value(Unexpected::Str(self.0), &visitor)),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = ReadError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    parse_key! {
        deserialize_bool visit_bool deserialize_f32 visit_f32 deserialize_f64 visit_f64
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32
        deserialize_i64 visit_i64 deserialize_i128 visit_i128
        deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32
        deserialize_u64 visit_u64 deserialize_u128 visit_u128
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}

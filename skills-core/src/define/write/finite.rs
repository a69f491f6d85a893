//! serde_json writes NaN and infinity as `null`, which an `Option` would let
//! pass. This serializer writes a mark in their place and notes that it did.

use std::cell::Cell;

use serde::ser::{self, Serialize, Serializer};

pub(crate) const MARK: &str = "\0not a finite number";

thread_local! {
    pub(super) static MARKED: Cell<bool> = const { Cell::new(false) };
}

/// Wraps a value, a serializer or a serializer's compound state.
pub(super) struct Finite<T>(pub(super) T);

impl<T: Serialize + ?Sized> Serialize for Finite<&T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Finite(serializer))
    }
}

macro_rules! floats {
    ($($method:ident($float:ty))*) => {$(
        #[inline]
        fn $method(self, value: $float) -> Result<S::Ok, S::Error> {
            if value.is_finite() {
                return self.0.$method(value);
            }
            MARKED.set(true);
            self.0.serialize_str(MARK)
        }
    )*};
}

macro_rules! leaves {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($name),*)
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<T: Serialize + ?Sized>(self, $($name: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($name,)* &Finite(value))
        }
    )*};
}

macro_rules! compounds {
    ($($state:ident = $method:ident($($name:ident: $type:ty),*))*) => {$(
        type $state = Finite<S::$state>;

        #[inline]
        fn $method(self, $($name: $type),*) -> Result<Self::$state, S::Error> {
            self.0.$method($($name),*).map(Finite)
        }
    )*};
}

type Name = &'static str;

impl<S: Serializer> Serializer for Finite<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    floats! { serialize_f32(f32) serialize_f64(f64) }

    leaves! {
        serialize_bool(value: bool) serialize_char(value: char)
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32)
        serialize_i64(value: i64) serialize_i128(value: i128)
        serialize_u8(value: u8) serialize_u16(value: u16) serialize_u32(value: u32)
        serialize_u64(value: u64) serialize_u128(value: u128)
        serialize_str(value: &str) serialize_bytes(value: &[u8])
        serialize_none() serialize_unit() serialize_unit_struct(name: Name)
        serialize_unit_variant(name: Name, index: u32, variant: Name)
    }

    wrappers! {
        serialize_some()
        serialize_newtype_struct(name: Name)
        serialize_newtype_variant(name: Name, index: u32, variant: Name)
    }

    compounds! {
        SerializeSeq = serialize_seq(len: Option<usize>)
        SerializeTuple = serialize_tuple(len: usize)
        SerializeTupleStruct = serialize_tuple_struct(name: Name, len: usize)
        SerializeTupleVariant = serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize)
        SerializeMap = serialize_map(len: Option<usize>)
        SerializeStruct = serialize_struct(name: Name, len: usize)
        SerializeStructVariant = serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize)
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.0.collect_str(value)
    }
}

macro_rules! states {
    ($($state:ident { $($method:ident($($key:ident)?))* })*) => {$(
        impl<S: ser::$state> ser::$state for Finite<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Result<(), S::Error> {
                    self.0.$method($($key,)? &Finite(value))
                }
            )*

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

states! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(key) }
    SerializeStructVariant { serialize_field(key) }
}

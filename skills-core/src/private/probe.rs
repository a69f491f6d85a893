//! Lets generated constants inspect a type at compile time.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::marker::PhantomData;

use crate::define::fallback::compare;
use crate::{Blob, Content, Message, Secret};

/// Inspects a type under any alias. Its inherent constants shadow those of [`ProbeDefaults`].
#[derive(Debug)]
pub struct Probe<T: ?Sized>(PhantomData<T>);

pub trait ProbeDefaults {
    const IS_RESULT: bool = false;
    const IS_OPTION: bool = false;
    const MAY_BE_OBJECT: bool = true;
    const FIELDS: Fields = Fields::UNKNOWN;
    const INPUTS: Inputs = Inputs(&[]);
    const IS_LOSSY_KEY: bool = false;
    const IS_SECRET: bool = false;
    const FITS_PROMPT: bool = false;
    const FITS_RESOURCE: bool = true;
    const WRAPS_CONTENT: bool = false;
}

impl<T: ?Sized> ProbeDefaults for Probe<T> {}

impl<T, E> Probe<Result<T, E>> {
    pub const IS_RESULT: bool = true;
}

impl<T> Probe<Option<T>> {
    pub const IS_OPTION: bool = true;
}

impl<T> Probe<Box<Option<T>>> {
    pub const IS_OPTION: bool = true;
}

macro_rules! shadow {
    ($($name:ident = $value:literal for $($(@<$generic:ident>)? $type:ty),*;)*) => {$($(
        impl $(<$generic>)? Probe<$type> {
            pub const $name: bool = $value;
        }
    )*)*};
}

shadow! {
    IS_SECRET = true for @<T> Secret<T>, @<T> Option<Secret<T>>, @<T> Vec<Secret<T>>;
    FITS_PROMPT = true for String, &'static str, Cow<'static, str>, Vec<Message>;
    FITS_RESOURCE = false for (), Content, Vec<Message>;
    WRAPS_CONTENT = true for Option<Content>, Vec<Content>;
}

impl<T: NeverObject> Probe<T> {
    pub const MAY_BE_OBJECT: bool = false;
}

pub trait NeverObject {}

macro_rules! never_object {
    ($($type:ty),* ; $($generic:ty),*) => {
        $(impl NeverObject for $type {})*
        $(impl<T> NeverObject for $generic {})*
    };
}

never_object! {
    (), bool, char, String, Blob, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize;
    Option<T>, Vec<T>, VecDeque<T>, HashSet<T>, BTreeSet<T>
}

/// What `#[payload]` knows of a type.
pub trait Payload {
    const FIELDS: Fields = Fields::UNKNOWN;
    const INPUTS: Inputs = Inputs(&[]);
    /// As the key of a map, it would lose a constraint.
    const IS_LOSSY_KEY: bool = false;
}

impl<T: Payload> Probe<T> {
    pub const FIELDS: Fields = T::FIELDS;
    pub const INPUTS: Inputs = T::INPUTS;
    pub const IS_LOSSY_KEY: bool = T::IS_LOSSY_KEY;
}

/// The names in an object's JSON.
#[derive(Debug)]
pub struct Fields {
    pub own: &'static [&'static str],
    pub flattened: &'static [Fields],
}

/// `Iterator::any`, which a constant cannot call.
macro_rules! any {
    ($item:ident in $slice:expr => $test:expr) => {{
        let mut rest = $slice;
        while let [$item, others @ ..] = rest
            && !$test
        {
            rest = others;
        }
        !rest.is_empty()
    }};
}

impl Fields {
    const UNKNOWN: Self = Self { own: &[], flattened: &[] };

    pub const fn overlaps(&self, other: &Self) -> bool {
        any!(name in self.own => other.contains(name))
            || any!(inner in self.flattened => inner.overlaps(other))
    }

    const fn contains(&self, name: &str) -> bool {
        any!(own in self.own => compare(own, name).is_eq())
            || any!(inner in self.flattened => inner.contains(name))
    }
}

/// Each field of a struct, and whether it is a secret. It is empty where they are not known.
#[derive(Debug)]
pub struct Inputs(pub &'static [(&'static str, bool)]);

impl Inputs {
    pub const fn lacks(&self, name: &str) -> bool {
        !self.0.is_empty() && !any!(field in self.0 => compare(field.0, name).is_eq())
    }

    pub const fn is_secret(&self, name: &str) -> bool {
        any!(field in self.0 => field.1 && compare(field.0, name).is_eq())
    }
}

//! Rust names for the words of a file, which can be any text.

use std::collections::BTreeSet;

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};
use unicode_ident::{is_xid_continue, is_xid_start};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::contract) enum Style {
    /// Also that of a function.
    Field,
    Type,
    Variant,
}

impl Style {
    pub(super) fn spell(self, text: &str) -> String {
        let is_signed =
            |sign| text.strip_prefix(sign).is_some_and(|rest| rest.starts_with(char::is_numeric));
        let sign = match () {
            () if is_signed('+') => "plus ",
            () if is_signed('-') => "minus ",
            () => "",
        };
        let words = format!("{sign}{text}");
        let (mut name, lead) = match self {
            Self::Field => (words.to_snake_case(), "field_"),
            Self::Type => (words.to_upper_camel_case(), "Type"),
            Self::Variant => (words.to_upper_camel_case(), "V"),
        };
        name.retain(is_xid_continue);
        match name.as_str() {
            "" if self == Self::Variant => "Unnamed".to_owned(),
            "" => lead.trim_end_matches('_').to_owned(),
            // The keywords that cannot be raw identifiers.
            "crate" | "self" | "super" => name + "_",
            _ if name.starts_with(is_xid_start) => name,
            _ => format!("{lead}{name}"),
        }
    }
}

/// The names that are taken in one place.
#[derive(Default)]
pub(in crate::contract) struct Scope(BTreeSet<String>);

impl Scope {
    pub(in crate::contract) fn reserving<const N: usize>(names: [&str; N]) -> Self {
        Self(names.map(str::to_owned).into())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// `name`, with a number after it if it is taken.
    pub(super) fn take(&mut self, name: &str, style: Style) -> Ident {
        let separator = if style == Style::Field { "_" } else { "" };
        let (mut free, mut number) = (name.to_owned(), 1);
        while !self.0.insert(free.clone()) {
            number += 1;
            free = format!("{name}{separator}{number}");
        }
        match style {
            // Which words are keywords depends on the edition.
            Style::Field => Ident::new_raw(&free, Span::call_site()),
            Style::Type | Style::Variant => ident(&free),
        }
    }

    /// A name for each text. One that is a Rust name already keeps it, so that
    /// `user_id` is never the name of `userId` beside it.
    pub(in crate::contract) fn name_all<'t>(
        &mut self,
        texts: impl Iterator<Item = &'t str>,
        style: Style,
    ) -> Vec<Ident> {
        let mut texts: Vec<_> = texts.enumerate().collect();
        texts.sort_by_cached_key(|(_, text)| style.spell(text) != *text);
        let mut names: Vec<_> = (texts.into_iter())
            .map(|(index, text)| (index, self.take(&style.spell(text), style)))
            .collect();
        names.sort();
        names.into_iter().map(|(_, name)| name).collect()
    }
}

pub(super) fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

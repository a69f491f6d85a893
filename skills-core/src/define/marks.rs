//! Derives a schema a second time, with marks for the facts that only `#[payload]` knows.
//!
//! schemars gives a transform no context, so the state is the thread's. Outside
//! [`derive()`] the functions here do nothing, and no published schema has a mark.

use std::cell::RefCell;
use std::collections::BTreeSet;

use schemars::Schema;
use serde_json::Value;
use skills_contract::schema::marks::{CLOSED, CONSTRAINT, FITS, LOSSY_KEY, Marked};
use skills_contract::schema::{Place, walk};

use crate::define::descriptor::{SchemaFn, derive_readable};

thread_local! {
    static NOTES: RefCell<Option<Marked>> = const { RefCell::new(None) };
}

/// Restores the thread's previous notes, even after a panic.
struct Restore(Option<Marked>);

impl Drop for Restore {
    fn drop(&mut self) {
        NOTES.set(self.0.take());
    }
}

/// Runs `derive` with the marks switched on.
pub(crate) fn derive(derive: impl FnOnce() -> Value) -> Marked {
    let _restore = Restore(NOTES.replace(Some(Marked::default())));
    Marked { schema: derive(), ..NOTES.take().unwrap_or_default() }
}

fn is_marking() -> bool {
    NOTES.with_borrow(Option::is_some)
}

/// Notes that `keyword` comes from a constraint, which serde knows nothing of.
pub fn mark_constraint(schema: &mut Schema, keyword: &str) {
    if is_marking() {
        schema.insert(format!("{CONSTRAINT}{keyword}"), true.into());
    }
}

/// Notes that a map would lose the constraints of this newtype, if it were the key.
pub fn mark_lossy_key(schema: &mut Schema, name: &'static str) {
    // An object cannot be a key, and schemars discards its schema for other reasons too.
    let is_object = schema.get("type").is_some_and(|name| name == "object");
    NOTES.with_borrow_mut(|notes| {
        if let Some(notes) = notes.as_mut().filter(|_| !is_object) {
            schema.insert(format!("{LOSSY_KEY}{}", notes.lossy_keys.len()), true.into());
            notes.lossy_keys.push(name);
        }
    });
}

/// Notes that serde refuses the fields that this variant does not list.
pub fn mark_closed(schema: &mut Schema) {
    if is_marking() {
        schema.insert(CLOSED.to_owned(), true.into());
    }
}

/// Notes that `contract!` chose the types for this schema.
pub(crate) fn mark_fitting(schema: &mut Value) {
    if is_marking() {
        walk::edit_each(std::slice::from_mut(schema), &mut |keywords| {
            keywords.insert(FITS.to_owned(), true.into());
        });
    }
}

/// Notes each name that two of an object's own fields and flattened types share.
pub fn note_flattened(own: &[&str], flattened: &[SchemaFn]) {
    // The notes are set aside meanwhile, since a flattened type may hold this one.
    let Some(mut notes) = NOTES.take() else { return };
    let mut names: BTreeSet<_> = own.iter().map(|&name| name.to_owned()).collect();
    for &schema in flattened {
        let schema = derive_readable(schema);
        let fields = Place::root(&schema).field_names().into_iter().map(str::to_owned);
        notes.taken_names.extend(fields.filter(|name| !names.insert(name.clone())));
    }
    NOTES.set(Some(notes));
}

//! Derives a schema once more, with marks that say what only `#[payload]` knows of the types.
//!
//! schemars gives a transform no context, so the state is the thread's. Outside
//! [`Marked::derive`] the functions here do nothing, and no published schema has a mark.

use std::cell::RefCell;
use std::collections::BTreeSet;

use schemars::Schema;
use serde_json::{Map, Value};

use crate::descriptor::{SchemaFn, derive_readable};
use crate::schema::{Place, walk};

/// Begins a mark that ends in a keyword which the type itself does not enforce.
const CONSTRAINT: &str = "$constraint:";
/// Begins a mark that ends in an index of [`Notes::lossy_keys`].
const LOSSY_KEY: &str = "$key:";
/// Marks a variant that denies unknown fields. schemars would remove its own keyword under `flatten`.
pub(super) const CLOSED: &str = "$closed";
/// Marks a schema that `contract!` wrote, whose type is known to fit it.
pub(super) const FITS: &str = "$fits";

thread_local! {
    static NOTES: RefCell<Option<Notes>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Notes {
    /// The name of a type that must not be a map's key, for each time that its schema was derived.
    lossy_keys: Vec<&'static str>,
    taken_names: BTreeSet<String>,
}

/// Puts the thread's earlier notes back, even after a panic.
struct Restore(Option<Notes>);

impl Drop for Restore {
    fn drop(&mut self) {
        NOTES.set(self.0.take());
    }
}

/// A schema with marks, and what was noted as it was derived.
pub(super) struct Marked {
    pub(super) schema: Value,
    notes: Notes,
}

impl Marked {
    pub(super) fn derive(derive: impl FnOnce() -> Value) -> Self {
        let _restore = Restore(NOTES.replace(Some(Notes::default())));
        Self { schema: derive(), notes: NOTES.take().unwrap_or_default() }
    }

    /// schemars derives the schema of a map's key and then throws it away, mark and all.
    pub(super) fn lost_constraints(&self) -> Vec<String> {
        let schemas = reachable(&self.schema);
        let is_lost =
            |index| schemas.iter().all(|it| it.get(format!("{LOSSY_KEY}{index}")).is_none());
        let keys = self.notes.lossy_keys.iter().enumerate();
        let lost: BTreeSet<_> =
            keys.filter(|(index, _)| is_lost(*index)).map(|(_, name)| name).collect();
        let problem = |name| {
            format!(
                "the constraints of `{name}` would not be enforced, since the schema of a map keeps none of \
                 its key but one pattern on a `String`: state the rule as that pattern, or use a list of entries"
            )
        };
        lost.into_iter().map(problem).collect()
    }

    pub(super) fn taken_names(&self) -> Vec<String> {
        let problem = |name| {
            format!(
                "a flattened type has a field `{name}` whose name is taken, and only one of the two \
                 would be read: rename one, or remove `flatten`"
            )
        };
        self.notes.taken_names.iter().map(problem).collect()
    }
}

/// The schemas that apply to some part of a value, which an unused definition does not.
pub(super) fn reachable(root: &Value) -> Vec<&Value> {
    let (mut found, mut waiting) = (Vec::<&Value>::new(), vec![root]);
    let mut targets = BTreeSet::from([std::ptr::from_ref(root)]);
    while let Some(schema) = waiting.pop() {
        found.push(schema);
        let inner = walk::subschemas(schema).into_iter();
        waiting.extend(inner.filter(|(role, _)| *role != walk::Role::Definition).map(|(_, it)| it));
        waiting.extend(walk::target(root, schema).filter(|&target| targets.insert(target)));
    }
    found
}

/// The keywords of this schema that came from a constraint.
pub(super) fn constraints(keywords: &Map<String, Value>) -> Vec<String> {
    keywords.keys().filter_map(|key| key.strip_prefix(CONSTRAINT)).map(str::to_owned).collect()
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
    // An object is no key, and schemars throws its schema away for other reasons too.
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

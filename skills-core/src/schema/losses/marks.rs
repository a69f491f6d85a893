//! Derives a schema once more, with marks that say what only `#[payload]` knows of the types.
//!
//! schemars gives a transform no context, so the state is the thread's. Outside
//! [`Marked::derive`] the functions here do nothing, and no published schema has a mark.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::Location;

use schemars::Schema;
use serde_json::{Map, Value};

use crate::descriptor::{SchemaFn, derive_readable};
use crate::schema::{Place, walk};

/// Begins the key of a mark whose value is a keyword that the type itself does not enforce.
const CONSTRAINT: &str = "$constraint:";
/// Marks a variant that denies unknown fields. schemars would remove its own keyword under `flatten`.
pub(super) const CLOSED: &str = "$closed";
/// Marks a schema that `contract!` wrote, whose type is known to fit it.
pub(super) const FITS: &str = "$fits";

thread_local! {
    static NOTES: RefCell<Option<Notes>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Notes {
    /// By the number in its mark, where each constraint is in the source. None for one that may lose its mark.
    constraints: Vec<Option<&'static Location<'static>>>,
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
    constraints: Vec<Option<&'static Location<'static>>>,
    pub(super) taken_names: BTreeSet<String>,
}

impl Marked {
    pub(super) fn derive(derive: impl FnOnce() -> Value) -> Self {
        let _restore = Restore(NOTES.replace(Some(Notes::default())));
        let schema = derive();
        let Notes { constraints, taken_names } = NOTES.take().unwrap_or_default();
        Self { schema, constraints, taken_names }
    }

    /// schemars derives the schema of a map's key, and then keeps only a pattern of it.
    pub(super) fn lost_constraints(&self) -> Vec<String> {
        let mut lost = self.constraints.clone();
        let schemas = reachable(&self.schema).into_iter().filter_map(Value::as_object);
        for key in schemas.flat_map(Map::keys) {
            if let Some(number) =
                key.strip_prefix(CONSTRAINT).and_then(|it| it.parse::<usize>().ok())
            {
                lost.get_mut(number).map(Option::take);
            }
        }
        let places: BTreeSet<_> =
            lost.into_iter().flatten().map(|it| (it.file(), it.line())).collect();
        let problem = |(file, line)| {
            format!(
                "a constraint of the type at {file}:{line} would not be enforced, since the schema of a map \
                 keeps none of its key but one pattern on a `String`: state the rule as that pattern, \
                 or use a list of entries"
            )
        };
        places.into_iter().map(problem).collect()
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
    let marks = keywords.iter().filter(|(key, _)| key.starts_with(CONSTRAINT));
    marks.filter_map(|(_, keyword)| keyword.as_str().map(str::to_owned)).collect()
}

fn is_marking() -> bool {
    NOTES.with_borrow(Option::is_some)
}

/// Notes that `keyword` comes from a constraint, which serde knows nothing of.
#[track_caller]
pub fn mark_constraint(schema: &mut Schema, keyword: &str) {
    // The one constraint that a map keeps of its key, though without the mark.
    let is_first_pattern = keyword == "pattern" && schema.get("pattern").is_none();
    let place = (!is_first_pattern).then_some(Location::caller());
    NOTES.with_borrow_mut(|notes| {
        if let Some(notes) = notes {
            schema.insert(format!("{CONSTRAINT}{}", notes.constraints.len()), keyword.into());
            notes.constraints.push(place);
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

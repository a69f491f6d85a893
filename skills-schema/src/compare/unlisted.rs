//! Lets an open input gain a field. Strictly, a value that had that key before, with any content,
//! may now be refused. But callers send no field that a tool does not list.

use std::collections::HashMap;

use serde_json::{Value, json};
use skills_contract::schema::place::ANY;
use skills_contract::schema::pointer::Pointers;
use skills_contract::schema::{Place, walk};

use super::pairs::{pairs, tags};

/// `new`, without what it demands of the content of fields that `old` allowed and did not mention.
pub fn without_new_fields(old: &Value, new: &Value) -> Value {
    let is_free =
        |place: Place<'_>| place.schemas.iter().all(|it| *it == true || **it == json!({}));
    let pointers = Pointers::new(new);
    // A definition may serve in several places, and its field must be new in all of them.
    let mut fields = HashMap::new();
    for pair in pairs(old, new).iter().filter(|pair| pair.both_allow("object")) {
        for &holder in &pair.new.schemas {
            let mut same = pair.old.clone();
            same.schemas.retain(|it| {
                let own = Vec::from_iter(tags(holder));
                tags(it).all(|(field, tag)| own.iter().all(|it| it.0 != field || it.1 == tag))
            });
            let (known, is_open) = (same.field_names(), is_free(pair.new.child(ANY)));
            for (name, _) in walk::named(holder, "properties") {
                let is_new = !same.schemas.is_empty()
                    && !known.contains(&name)
                    && !same.schemas.iter().any(|it| walk::requires(it, name))
                    && is_free(same.child(name));
                let all = fields.entry((pointers.of(holder), name)).or_insert((true, true));
                *all = (all.0 && is_new, all.1 && is_open);
            }
        }
    }
    let mut schema = new.clone();
    for ((holder, name), (is_new, is_open)) in fields {
        let listed = schema.pointer_mut(&format!("{holder}/properties")).filter(|_| is_new);
        if let Some(Value::Object(listed)) = listed {
            // Without the field, the schemas are often equal, which is proof enough.
            if is_open {
                listed.remove(name)
            } else {
                listed.insert(name.to_owned(), true.into())
            };
        }
    }
    schema
}

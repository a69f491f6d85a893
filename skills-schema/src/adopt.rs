//! Converts the schema of an imported tool, so that it keeps its meaning under our rules.

use serde_json::{Map, Value};
use skills_contract::schema::keywords::Role;
use skills_contract::schema::walk::{self, rename};

/// Rewrites what older drafts spell otherwise, and what normalising would misread.
pub fn adopt(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if keywords.get("items").is_some_and(Value::is_array) {
        rename(keywords, "items", "prefixItems");
        rename(keywords, "additionalItems", "items");
    }
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if keywords.get(exclusive).is_some_and(Value::is_boolean)
            && keywords.remove(exclusive) == Some(true.into())
        {
            rename(keywords, bound, exclusive);
        }
    }
    walk::for_each_subschema(keywords, |role, subschema| {
        // Generators write an empty `properties` for a free-form object, which closing would empty.
        let lists_nothing = subschema["properties"].as_object().is_some_and(Map::is_empty);
        if let Some(keywords) = subschema.as_object_mut()
            && lists_nothing
            && role != Role::Test
        {
            keywords.remove("properties");
        }
        adopt(subschema);
    });
}

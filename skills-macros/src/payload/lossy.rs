//! Types that lose data or constraints in some places.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Field, Path, Type};

use super::field::{self, Owner};
use crate::errors::{Errors, refuse};
use crate::{attrs, spelling};

const FLATTENED_OPTION: &str = "a flattened `Option` becomes `None` when its fields are wrong or incomplete, which loses data: \
                                remove `flatten`, or flatten a struct whose fields are each an `Option`";
const FLATTENED_VALUE: &str =
    "only a struct, an enum or a map has fields to flatten: remove `flatten`";
const CONSTRAINED_KEY: &str = "the schema of a map keeps no constraint of its key but one pattern on a `String`: \
                               state the rule as that pattern, or take a list of entries";

/// Returns a constant expression that fails to compile if the field has such a type.
pub(super) fn checks(
    field: &Field,
    owner: &Owner,
    krate: &Path,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let mut checks = Vec::new();
    if let Some(flatten) = attrs::foreign(&field.attrs, "serde", "flatten") {
        let (place, probe) = (flatten.span(), attrs::probe(&field.ty, krate));
        if !owner.is_named_in(&field.ty) {
            checks.push(refuse(place, quote!(#probe::IS_OPTION), FLATTENED_OPTION));
            checks.push(refuse(place, quote!(!#probe::MAY_BE_OBJECT), FLATTENED_VALUE));
        } else if spelling::argument_of("Option", &field.ty).is_some() {
            // A constant cannot refer to a generic type, so this goes by how the type is spelt.
            errors.push(flatten, FLATTENED_OPTION);
        }
    }
    if let Some(r#type) = field::schema_type(field) {
        checks.extend(check_keys(&r#type, krate, |key| !owner.is_named_in(key)));
    }
    let defaults = attrs::probe_defaults(krate);
    // The checks share one constant, so that only the first failure is reported.
    (!checks.is_empty()).then(|| quote!({ #defaults #(#checks)* }))
}

/// Statements that refuse a map whose key would lose a constraint.
pub(crate) fn check_keys(
    r#type: &Type,
    krate: &Path,
    can_name: impl Fn(&Type) -> bool,
) -> Vec<TokenStream> {
    let mut keys = Keys(Vec::new());
    keys.visit_type(r#type);
    (keys.0.into_iter())
        .filter(|key| !spelling::is_standard(key) && can_name(key))
        .map(|key| {
            let probe = attrs::probe(key, krate);
            refuse(key.span(), quote!(#probe::IS_LOSSY_KEY), CONSTRAINED_KEY)
        })
        .collect()
}

/// The key of each map in a type.
struct Keys<'a>(Vec<&'a Type>);

impl<'a> Visit<'a> for Keys<'a> {
    fn visit_type(&mut self, r#type: &'a Type) {
        let maps = ["HashMap", "BTreeMap", "IndexMap"];
        // A group would otherwise be counted beside what is in it.
        let r#type = spelling::bare(r#type);
        self.0.extend(maps.iter().find_map(|map| spelling::argument_of(map, r#type)));
        visit::visit_type(self, r#type);
    }
}

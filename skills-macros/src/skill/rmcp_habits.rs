//! Refuses the habits of rmcp that would compile and then do something else.
//!
//! Core does not depend on rmcp, so its types are known only by how they are spelt. A path that
//! begins with `self`, `super` or `crate` is taken for the user's own.

use quote::ToTokens;
use syn::{Pat, PatType, Type};

use crate::errors::error;
use crate::spelling::{argument_of, bare, last_name};

pub(super) fn check_parameter(PatType { pat, ty, .. }: &PatType) -> syn::Result<()> {
    let r#type = match bare(ty) {
        Type::Reference(reference) => bare(&reference.elem),
        other => other,
    };
    if is_own(r#type) {
        return Ok(());
    }
    if let Some(inner) = argument_of("Parameters", r#type) {
        let name = match &**pat {
            Pat::TupleStruct(wrapper) if let Some(Pat::Ident(inner)) = wrapper.elems.first() => {
                inner.ident.to_string()
            }
            Pat::Ident(plain) => plain.ident.to_string(),
            _ => "input".to_owned(),
        };
        let inner = inner.to_token_stream().to_string().replace(' ', "");
        let message = format!(
            "`Parameters` is rmcp's, and a skill needs no wrapper: write `#[input] {name}: {inner}`"
        );
        return error(ty, message);
    }
    if argument_of("RequestContext", r#type).is_some() {
        let message = "`RequestContext` is rmcp's: write `#[inject] cx: &Context`, which has \
                       progress, cancellation, `meta()` and `header(name)`";
        return error(ty, message);
    }
    if argument_of("Peer", r#type).and_then(last_name).is_some_and(|role| role == "RoleServer") {
        let message = "`Peer` is rmcp's: write `#[inject] cx: &Context`, which has `progress` and \
                       `resource_changed`";
        return error(ty, message);
    }
    Ok(())
}

pub(super) fn check_output(returned: &Type) -> syn::Result<()> {
    // The first argument of any generic type is looked at, since aliases of `Result` are common.
    let inner = last_name(returned).and_then(|name| argument_of(&name, returned));
    let is_rmcps =
        |it: &&Type| !is_own(it) && last_name(it).is_some_and(|it| it == "CallToolResult");
    match [returned].into_iter().chain(inner).find(is_rmcps) {
        Some(found) => error(
            found,
            "`CallToolResult` is rmcp's, and here its errors would pass for successes: return \
             `Result<T, Failed>`, where `T` is your data, or `Content` for text and media",
        ),
        None => Ok(()),
    }
}

fn is_own(r#type: &Type) -> bool {
    let Type::Path(path) = bare(r#type) else { return false };
    let first = path.path.segments.first();
    first.is_some_and(|first| ["self", "super", "crate"].iter().any(|own| first.ident == own))
}

//! Inspects how a type is spelt, for the cases where no trait can answer the question.

use syn::{GenericArgument, PathArguments, PathSegment, Type};

const SCALARS: &[&str] = &[
    "String", "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8",
    "u16", "u32", "u64", "u128", "usize",
];

/// Without parentheses, or the invisible group that `macro_rules!` adds.
pub(crate) fn bare(r#type: &Type) -> &Type {
    match r#type {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        other => other,
    }
}

fn last_segment(r#type: &Type) -> Option<&PathSegment> {
    let Type::Path(path) = bare(r#type) else {
        return None;
    };
    path.path.segments.last()
}

pub(crate) fn last_name(r#type: &Type) -> Option<String> {
    Some(last_segment(r#type)?.ident.to_string())
}

/// What stands between the segment's angle brackets.
pub(crate) fn generic_arguments(segment: &PathSegment) -> impl Iterator<Item = &GenericArgument> {
    let list = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => Some(&arguments.args),
        _ => None,
    };
    list.into_iter().flatten()
}

/// The types in `name<…>`, which are none if the type has another name.
pub(crate) fn arguments_of<'a>(
    name: &str,
    r#type: &'a Type,
) -> impl Iterator<Item = &'a Type> + use<'a> {
    let last = last_segment(r#type).filter(|last| last.ident == name);
    last.into_iter().flat_map(generic_arguments).filter_map(|argument| match argument {
        GenericArgument::Type(argument) => Some(bare(argument)),
        _ => None,
    })
}

/// The `T` in `name<T>`.
pub(crate) fn argument_of<'a>(name: &str, r#type: &'a Type) -> Option<&'a Type> {
    arguments_of(name, r#type).next()
}

/// A scalar, or an `Option` or a `Vec` of one, for which checks would only slow the build.
pub(crate) fn is_standard(r#type: &Type) -> bool {
    match argument_of("Option", r#type).or_else(|| argument_of("Vec", r#type)) {
        Some(inner) => is_standard(inner),
        None => last_name(r#type).is_some_and(|name| SCALARS.contains(&name.as_str())),
    }
}

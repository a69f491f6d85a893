//! `#[skill]`, `#[resource]`, `#[prompt]`, `#[skills]` and `#[pipeline]`.

mod arguments;
mod confirm;
mod declared;
mod display;
mod expand;
mod function;
mod goal;
mod kind;
mod options;
mod pipeline;
mod policy;
mod rmcp_habits;
mod routing;
mod signature;
mod types;
mod wrapper;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, ItemImpl, Meta, Path};

use crate::attrs;
use crate::errors::{Errors, misplaced};
use function::Function;
pub(crate) use kind::Kind;
use options::Options;
use signature::Signature;
use wrapper::Wrapper;

pub(crate) fn function(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    with_function(item, kind.attribute(), |function| generate(kind, options, function, None))
}

pub(crate) fn pipeline(options: TokenStream, item: TokenStream) -> TokenStream {
    with_function(item, "pipeline", |function| {
        let mut errors = Errors::default();
        let options = Options::parse(Kind::Tool, options, function, None, &mut errors);
        let wrapper = Wrapper::of(function);
        match pipeline::expand(&options, function, &wrapper, &mut errors) {
            Some(expanded) if errors.is_empty() => expanded,
            _ => wrapper.in_error(&errors),
        }
    })
}

/// Emits the function whatever happens, so that its callers and the editor keep working.
fn with_function(
    item: TokenStream,
    name: &str,
    generate: impl FnOnce(&Function) -> TokenStream,
) -> TokenStream {
    let Ok(mut function) = syn::parse2::<Function>(item.clone()) else {
        let advice = match syn::parse2(item.clone()) {
            Ok(Item::Impl(_)) => "; on an `impl` block, write `#[skills]`",
            Ok(Item::Struct(_) | Item::Enum(_)) => "; on a type, write `#[payload]`",
            _ => "",
        };
        return misplaced(&format!("`#[{name}]` goes on a function with a body{advice}"), item);
    };
    let mut errors = Errors::default();
    remove_repeats(&mut function.attrs, &mut errors);
    let generated = generate(&function);
    function::strip_parameter_attributes(&mut function.sig);
    quote!(#errors #function #generated)
}

/// The `impl` block that a method stands in.
struct ImplBlock {
    self_type: TokenStream,
    krate: Option<Path>,
}

pub(crate) fn methods(options: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut block) = syn::parse2::<ItemImpl>(item.clone()) else {
        return misplaced(
            "`#[skills]` goes on an `impl` block; on a function, write `#[skill]`",
            item,
        );
    };
    let mut errors = Errors::default();
    let owner = ImplBlock {
        self_type: block.self_ty.to_token_stream(),
        krate: attrs::crate_option(options, &mut errors),
    };
    if let Some(generic) = block.generics.params.first() {
        errors.push(
            generic,
            "a skill has one schema, so its `impl` block cannot be generic: name the concrete type",
        );
    }
    if let Some((name, _)) = &block.trait_ {
        errors.push(
            name,
            "`#[skills]` goes on the type's own `impl` block: move these methods there",
        );
    }

    let (mut generated, mut method_errors) = (Vec::new(), Errors::default());
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let Some((kind, options)) = take_options(&mut method.attrs, &mut method_errors) else {
            continue;
        };
        let function = Function::of_method(method);
        function::strip_parameter_attributes(&mut method.sig);
        // Each wrapper repeats the block's mistakes, and rustc shows them once.
        generated.push(if errors.is_empty() {
            generate(kind, options, &function, Some(&owner))
        } else {
            Wrapper::of(&function).in_error(&errors)
        });
    }
    if generated.is_empty() && errors.is_empty() {
        errors.push(
            &block.self_ty,
            "no method here is a skill: put `#[skill]` on one, or remove `#[skills]`",
        );
    }
    quote!(#errors #method_errors #block #(#generated)*)
}

/// Removes a method's `#[skill]`, `#[resource]` or `#[prompt]`, and returns what is in it.
fn take_options(attrs: &mut Vec<Attribute>, errors: &mut Errors) -> Option<(Kind, TokenStream)> {
    let (index, kind) =
        attrs.iter().enumerate().find_map(|(index, it)| Some((index, Kind::of(it)?)))?;
    let attr = attrs.remove(index);
    remove_repeats(attrs, errors);
    let place = attr.path().span();
    let options = match attr.meta {
        Meta::List(list) => list.tokens,
        Meta::Path(_) => TokenStream::new(),
        Meta::NameValue(pair) => {
            errors.push(pair, "options go in parentheses: `#[skill(name = \"…\")]`");
            TokenStream::new()
        }
    };
    // Without a URI there is no token of its own to point at.
    if kind == Kind::Resource && options.is_empty() {
        return Some((kind, attrs::shown_at(quote!(_), place)));
    }
    Some((kind, options))
}

fn remove_repeats(attrs: &mut Vec<Attribute>, errors: &mut Errors) {
    for repeat in attrs.extract_if(.., |attr| Kind::of(attr).is_some()) {
        errors.push(repeat, "this function is a skill already: put all options in one attribute");
    }
}

fn generate(
    kind: Kind,
    options: TokenStream,
    function: &Function,
    owner: Option<&ImplBlock>,
) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(
        kind,
        options,
        function,
        owner.and_then(|owner| owner.krate.clone()),
        &mut errors,
    );
    let signature =
        Signature::parse(&function.sig, owner.map(|owner| &owner.self_type), &mut errors);
    // No item but a method may stand in an `impl` block that lacks `#[skills]`.
    if owner.is_none() && function.sig.receiver().is_some() {
        return errors.into_token_stream();
    }
    // A parameter that was refused is missing from the signature, and would be missed again.
    if let Some(uri) = options.uri.as_ref().filter(|_| errors.is_empty()) {
        kind::check_variables(uri, &signature, &mut errors);
    }
    let wrapper = Wrapper::of(function);
    let expanded = expand::expand(&options, &signature, &wrapper, &mut errors);
    if errors.is_empty() { expanded } else { wrapper.in_error(&errors) }
}

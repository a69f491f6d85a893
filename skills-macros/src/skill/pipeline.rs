//! The code for a function that builds a pipeline.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericArgument, ReturnType, Type, TypeParamBound};

use super::wrapper::Parts;
use super::{Function, Options, Wrapper, arguments};
use crate::errors::Errors;
use crate::spelling::{bare, generic_arguments};

pub(super) fn expand(
    options: &Options,
    function: &Function,
    wrapper: &Wrapper,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let sig = &function.sig;
    if let Some(module) = &options.implements {
        errors.push(module, "a pipeline's contract comes from its steps: remove `implements`");
    }
    if let Some(declared) = &options.declared {
        let place = declared.first().unwrap_or(&sig.ident);
        errors.push(place, "a pipeline's codes are those of its steps: put `errors` on those");
    }
    if let Some(asyncness) = sig.asyncness {
        errors.push(asyncness, "this function only builds the pipeline: remove `async`");
    }
    if let Some(parameter) = sig.inputs.first() {
        errors
            .push(parameter, "a pipeline's input is that of its first step: remove the parameters");
    }
    if let Some(generic) = sig.generics.params.first() {
        errors.push(
            generic,
            "a pipeline has one schema, so it cannot be generic: use concrete types",
        );
    }
    let (Some(typed), Some(output)) =
        (bound_type(&sig.output, "Input"), bound_type(&sig.output, "Output"))
    else {
        let message = "a pipeline states its types: write `-> impl Flow<Input = …, Output = …>`";
        match &sig.output {
            ReturnType::Type(_, returned) => errors.push(returned, message),
            ReturnType::Default => errors.push(&sig.ident, message),
        }
        return None;
    };

    let Options { krate, docs, .. } = options;
    let (private, build, input) = (quote!(#krate::__private), &sig.ident, arguments::local());
    let (error, wire) = (quote!(::core::convert::Infallible), quote!(#private::Encoded));
    let typed_call =
        arguments::typed_call([typed, output, &error, &wire], &quote!(#wire::new(#build, #input)));
    let descriptor = quote! {
        source: #private::Source::Pipeline {
            docs: #docs,
            plan: || #private::Plan::of(&#build(), ::core::option::Option::Some(<#output as #private::Output>::schema)),
        },
        needs: &[<#krate::Context as #private::Injected>::DEPENDENCY],
        is_blocking: false,
        start: |__arguments, __injector| {
            #private::start_pipeline(#build, <#output as #private::Output>::finish, __arguments, __injector)
        },
    };
    Some(wrapper.define(options, Parts { items: TokenStream::new(), typed_call, descriptor }))
}

/// The `T` in `impl Flow<name = T>`.
fn bound_type<'a>(returned: &'a ReturnType, name: &str) -> Option<&'a Type> {
    let ReturnType::Type(_, returned) = returned else { return None };
    let Type::ImplTrait(bounds) = bare(returned) else { return None };
    let traits = bounds.bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    });
    traits.flat_map(generic_arguments).find_map(|argument| match argument {
        GenericArgument::AssocType(binding) if binding.ident == name => Some(&binding.ty),
        _ => None,
    })
}

//! The code for a function: a descriptor, and a shim that calls it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Path};

use super::arguments::{self, Arguments};
use super::signature::{Field, Parameter};
use super::wrapper::Parts;
use super::{Options, Signature, Wrapper, confirm, declared, kind};
use crate::errors::Errors;
use crate::{attrs, spelling};

/// How a function's types meet its contract.
struct Binding {
    items: TokenStream,
    typed_call: TokenStream,
    source: TokenStream,
    /// Deserialises the local called `arguments`.
    read: TokenStream,
    /// Functions that turn the output and the error into what the executor takes.
    finish_output: TokenStream,
    finish_error: TokenStream,
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub(super) fn expand(
    options: &Options,
    signature: &Signature,
    wrapper: &Wrapper,
    errors: &mut Errors,
) -> TokenStream {
    let (krate, returned) = (&options.krate, &signature.output);
    let private = quote!(#krate::__private);
    let probe = attrs::probe(returned, krate);
    let returns = quote!(<#returned as #private::Returns<{ #probe::IS_RESULT }>>);
    // Each alias is one token with the span of the return type, so that rustc merges their errors.
    let [output, error] = [("__Output", 0), ("__Error", 1)].map(|(name, index)| {
        let part = spelling::arguments_of("Result", returned).nth(index).unwrap_or(returned);
        Ident::new(name, Span::call_site().located_at(part.span()))
    });
    let Binding { items, typed_call, source, read, finish_output, finish_error } =
        match &options.implements {
            Some(module) => from_file(module, signature, [&output, &error], krate, errors),
            None => from_types(options, signature, [&output, &error], errors),
        };

    let (input, injector, value) = (arguments::local(), local("__injector"), local("__value"));
    let mut needs = Vec::new();
    let passed: Vec<_> = (signature.parameters.iter())
        .map(|parameter| match parameter {
            Parameter::Field(Field { name, value, .. }) => value.pass(&quote!(#input.#name)),
            Parameter::Input(value) => value.pass(&input.to_token_stream()),
            Parameter::Injected(r#type) => {
                needs.push(quote!(<#r#type as #private::Injected>::DEPENDENCY));
                quote!(<#r#type as #private::Injected>::get(&#injector))
            }
        })
        .collect();
    let (callee, is_blocking, arguments) =
        (&signature.callee, !signature.is_async, local("__arguments"));
    let wait = signature.is_async.then(|| quote!(.await));
    let job = quote! {
        match #returns::into_result(#callee(#(#passed),*) #wait) {
            ::core::result::Result::Ok(#value) => #finish_output(#value),
            ::core::result::Result::Err(#value) => #finish_error(#value),
        }
    };
    // A future that is not `Send` is reported on the function's name.
    let place = Span::call_site().located_at(signature.name.span());
    let erase = attrs::shown_at(quote!(#private::job), place);
    let job = quote_spanned!(place=> #erase(async move { #job }));

    wrapper.define(
        options,
        Parts {
            items: quote! {
                type #output = #returns::Output;
                type #error = #returns::Error;
                #items
            },
            typed_call,
            descriptor: quote! {
                source: #source,
                needs: &[#(#needs),*],
                is_blocking: #is_blocking,
                start: |#arguments, #injector| {
                    let #input = #read;
                    #job
                },
            },
        },
    )
}

fn from_types(
    options: &Options,
    signature: &Signature,
    [output, error]: [&Ident; 2],
    errors: &mut Errors,
) -> Binding {
    let Options { krate, docs, .. } = options;
    let private = quote!(#krate::__private);
    let Arguments { mut items, wire, typed, to_wire } = Arguments::of(signature, krate, errors);
    let arguments = local("__arguments");
    let (codes, checks) = declared::expand(options.declared.as_deref(), error, krate);
    items.extend([checks, kind::check_types(options, signature, output)]);
    items.extend(confirm::check(options, signature, errors));
    Binding {
        items,
        typed_call: arguments::typed_call([&typed, output, error, &wire], &to_wire),
        source: quote! {
            #private::Source::Types {
                docs: #docs,
                input: <#wire as #private::Input>::schema,
                output: <#output as #private::Output>::schema,
                errors: #codes,
            }
        },
        read: quote!(<#wire as #private::Input>::read(#arguments)?),
        finish_output: quote!(<#output as #private::Output>::finish),
        finish_error: quote!(<#error as #private::Failure>::finish),
    }
}

fn from_file(
    module: &Path,
    signature: &Signature,
    [output, error]: [&Ident; 2],
    krate: &Path,
    errors: &mut Errors,
) -> Binding {
    let private = quote!(#krate::__private);
    let (input, arguments, value) = (arguments::local(), local("__arguments"), local("__value"));
    if let Some(Field { name, .. }) = signature.fields().next() {
        let module = module.to_token_stream().to_string().replace(' ', "");
        errors.push(name, format!("the contract file states the fields: take them as `#[input] input: {module}::Input`"));
    }
    let receive = match signature.input() {
        Some(taken) => quote!(<#taken as #private::Matches<#module::Input>>::from_contract),
        None => attrs::shown_at(
            quote!(<#module::Input as #private::file::Fieldless>::discard),
            signature.name.span(),
        ),
    };
    let read = quote!(#receive(#private::read::<#module::Input>(#arguments)?));
    let matches =
        attrs::shown_at(quote!(<#output as #private::Matches<#module::Output>>), output.span());
    let [own_input, own_output, own_error] =
        [quote!(#module::Input), quote!(#module::Output), quote!(#module::Error)];
    Binding {
        items: TokenStream::new(),
        typed_call: arguments::typed_call(
            [&own_input, &own_output, &own_error, &own_input],
            &input,
        ),
        source: quote!(#private::Source::File),
        read,
        finish_output: quote!((|#value| #private::write(&#matches::to_contract(#value)))),
        finish_error: quote!(<#error as #private::Answers<#module::Error>>::finish),
    }
}

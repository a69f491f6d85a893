//! `#[payload]`, which also serves the struct that holds a skill's plain parameters.

mod constraint;
mod field;
mod newtype;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Field, Path, Token};

use crate::attrs;
use crate::errors::Errors;

pub(crate) fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let krate = attrs::crate_option(options, &mut errors).unwrap_or_else(attrs::default_crate);
    let parsed = syn::parse2::<DeriveInput>(item.clone()).ok();
    let Some(parsed) = parsed.filter(|item| !matches!(item.data, Data::Union(_))) else {
        let error = syn::Error::new(
            proc_macro2::Span::call_site(),
            "`#[payload]` goes on a struct or an enum",
        );
        return TokenStream::from_iter([error.to_compile_error(), item]);
    };
    let newtype = newtype::delegate(&parsed, &krate);
    let expanded = expand(parsed, &krate, &mut errors);
    quote!(#errors #expanded #newtype)
}

/// The item with its derives, and the checks that only the compiler can make.
pub(crate) fn expand(mut item: DeriveInput, krate: &Path, errors: &mut Errors) -> TokenStream {
    let owner = field::Owner::of(&item);
    let mut checks = TokenStream::new();
    let mut rewrite = |field: &mut Field, outer_cfgs: &TokenStream| {
        let cfgs = attrs::cfgs(&field.attrs);
        for check in field::rewrite(field, &owner, krate, errors) {
            checks.extend(quote!(#outer_cfgs #cfgs const _: () = #check;));
        }
    };
    match &mut item.data {
        Data::Struct(data) => data
            .fields
            .iter_mut()
            .for_each(|field| rewrite(field, &TokenStream::new())),
        Data::Enum(data) => {
            for variant in &mut data.variants {
                let cfgs = attrs::cfgs(&variant.attrs);
                variant
                    .fields
                    .iter_mut()
                    .for_each(|field| rewrite(field, &cfgs));
            }
        }
        Data::Union(_) => {}
    }

    let (serde, schemars) = (
        quote!(#krate::__private::serde),
        quote!(#krate::__private::schemars),
    );
    let derived = derived_names(&item);
    let derives = [
        (&serde, quote!(Serialize)),
        (&serde, quote!(Deserialize)),
        (&schemars, quote!(JsonSchema)),
    ];
    let derives = (derives.iter())
        .filter(|(_, name)| !derived.contains(&name.to_string()))
        .map(|(path, name)| quote!(#path::#name));
    // Both attributes take the path as a string, where `$crate` would mean nothing.
    let [serde, schemars] = [&serde, &schemars].map(|path| path.to_string().replace(' ', ""));
    // The user's derives come first, since `#[serde]` must follow the derive that declares it.
    let (own_derives, others): (Vec<_>, Vec<_>) = item
        .attrs
        .drain(..)
        .partition(|attr| attr.path().is_ident("derive"));
    item.attrs = others;
    quote! {
        #(#own_derives)*
        #[derive(#(#derives),*)]
        #[serde(crate = #serde)]
        #[schemars(crate = #schemars)]
        #item

        #checks
    }
}

/// What the user derives already is not derived again.
fn derived_names(item: &DeriveInput) -> Vec<String> {
    (item
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("derive")))
    .filter_map(|attr| {
        attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
            .ok()
    })
    .flatten()
    .filter_map(|path| Some(path.segments.last()?.ident.to_token_stream().to_string()))
    .collect()
}

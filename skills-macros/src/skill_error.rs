//! `#[derive(SkillError)]`.

use heck::ToShoutySnakeCase;
use proc_macro2::TokenStream;
use quote::quote;
use skills_contract::rules;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, LitStr, Variant};

use crate::attrs;
use crate::errors::Errors;

const OPTIONS: &[&str] = &["code", "retryable", "fault", "internal", "forbidden"];

enum Exposure {
    Declared { code: LitStr, docs: TokenStream, retryable: bool, fault: bool },
    Forbidden,
    Internal,
}

pub(crate) fn derive(item: TokenStream) -> TokenStream {
    let item: DeriveInput = match syn::parse2(item) {
        Ok(item) => item,
        Err(error) => return error.to_compile_error(),
    };
    let mut errors = Errors::default();
    let options = attrs::arguments(&item.attrs, "skill_error", &mut errors);
    let (misplaced, options): (Vec<_>, Vec<_>) =
        (attrs::parse_list(options).unwrap_or_default().into_iter())
            .partition(|option| OPTIONS.contains(&attrs::key(option).as_str()));
    for option in misplaced {
        errors.push(
            option.path(),
            format!("`{}` is said of one variant: move it there", attrs::key(&option)),
        );
    }
    let krate = attrs::crate_option(quote!(#(#options),*), &mut errors)
        .unwrap_or_else(attrs::default_crate);
    let variants = variants(&item, &mut errors);

    let private = quote!(#krate::__private);
    let codes = variants.iter().filter_map(|(variant, exposure)| {
        let variant = variant.ident.unraw().to_string();
        let Exposure::Declared { code, docs, retryable, fault } = exposure else { return None };
        Some(quote!(#private::Declaration { variant: #variant, code: #code, docs: #docs, retryable: #retryable, fault: #fault }))
    });
    let name = &item.ident;
    let arms = variants.iter().map(|(Variant { ident, .. }, exposure)| {
        let this = attrs::shown_at(quote!(self), name.span());
        let disclosure = match exposure {
            Exposure::Declared { code, .. } => quote!(Declared(#code, #this)),
            Exposure::Forbidden => quote!(Forbidden(#this)),
            Exposure::Internal => quote!(Internal(#this, ::core::option::Option::None)),
        };
        quote!(Self::#ident { .. } => #private::Disclosure::#disclosure)
    });
    // The impl is emitted even after a mistake, so that the skills that use it do not fail too.
    let body = if errors.is_empty() {
        quote!(match *self { #(#arms,)* })
    } else {
        quote!(::core::unreachable!())
    };
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    quote! {
        #errors

        #[automatically_derived]
        impl #impl_generics #krate::SkillError for #name #type_generics #where_clause {
            const CODES: &'static [#private::Declaration] = &[#(#codes),*];

            fn disclose(&self) -> #private::Disclosure<'_> {
                #body
            }
        }
    }
}

fn variants<'a>(item: &'a DeriveInput, errors: &mut Errors) -> Vec<(&'a Variant, Exposure)> {
    let Data::Enum(data) = &item.data else {
        errors.push(
            &item.ident,
            "`SkillError` is derived on an enum, with one variant for each error code",
        );
        return Vec::new();
    };
    let variants: Vec<_> = data
        .variants
        .iter()
        .filter_map(|variant| Some((variant, exposure(variant, errors)?)))
        .collect();
    let mut taken = Vec::new();
    for (variant, exposure) in &variants {
        let Exposure::Declared { code, .. } = exposure else {
            continue;
        };
        if let Some((_, first)) = taken.iter().find(|(earlier, _)| *earlier == code.value()) {
            let message = format!(
                "`{first}` already has the code {}: give this variant another, with `#[skill_error(code = \"…\")]`",
                code.value()
            );
            errors.push(code, message);
        }
        taken.push((code.value(), &variant.ident));
    }
    variants
}

fn exposure(variant: &Variant, errors: &mut Errors) -> Option<Exposure> {
    let mut own = Errors::default();
    let options = attrs::options(
        attrs::arguments(&variant.attrs, "skill_error", &mut own),
        OPTIONS,
        &mut own,
    );
    let on_fields = variant.fields.iter().flat_map(|field| &field.attrs);
    for attr in on_fields.filter(|attr| attr.path().is_ident("skill_error")) {
        own.push(attr, "on a field this would do nothing: move it before the variant's name");
    }
    let find = |name: &str| options.iter().find(|(key, _)| key == name).map(|(_, meta)| meta);
    let mut is_set = |name| find(name).and_then(|meta| own.keep(attrs::flag(meta))).is_some();
    let (retryable, fault) = (is_set("retryable"), is_set("fault"));
    let hidden = [("internal", Exposure::Internal), ("forbidden", Exposure::Forbidden)];
    let hidden = hidden.into_iter().find(|(name, _)| is_set(name));
    // After a misspelt option, further checks would only report what follows from it.
    if !errors.absorb(own) {
        return None;
    }

    if let Some((name, exposure)) = hidden {
        if let Some((other, meta)) = options.iter().find(|(key, _)| key != name) {
            let message = format!(
                "`{other}` contradicts `{name}`, which has a reserved code of its own: keep one"
            );
            errors.push(meta.path(), message);
        }
        return Some(exposure);
    }
    let code = match find("code") {
        Some(meta) => errors.keep(attrs::string(meta, "FIELD_MISSING"))?,
        None => LitStr::new(
            &variant.ident.unraw().to_string().to_shouty_snake_case(),
            variant.ident.span(),
        ),
    };
    errors.keep(attrs::checked(&code, |code| {
        rules::code(code).map_err(|message| message + advice(code))
    }))?;
    let Some(docs) = attrs::docs(&variant.attrs) else {
        let message = "an error code needs a description: add a `///` doc comment, \
                       or hide the variant from callers with `#[skill_error(internal)]`";
        errors.push(&variant.ident, message);
        return None;
    };
    Some(Exposure::Declared { code, docs, retryable, fault })
}

fn advice(code: &str) -> &'static str {
    match code {
        skills_contract::codes::FORBIDDEN => {
            ", or answer with it through `#[skill_error(forbidden)]`"
        }
        skills_contract::codes::UNKNOWN_ERROR => {
            ", or answer with it through `#[skill_error(internal)]`"
        }
        _ => "",
    }
}

//! The module's `Error`.

use proc_macro2::TokenStream;
use quote::quote;
use skills_contract::Contract;

use super::docs;
use crate::contract::types::names::{Scope, Style};

pub(super) fn define(contract: &Contract) -> TokenStream {
    let declared = &contract.error_codes;
    let codes: Vec<_> = declared.iter().map(|error| error.code.as_str()).collect();
    let variants = Scope::reserving(["Internal", "Forbidden", "Self"])
        .name_all(codes.iter().copied(), Style::Variant);
    let functions = Scope::reserving(["internal", "forbidden", "from"])
        .name_all(codes.iter().copied(), Style::Field);
    let descriptions: Vec<_> = declared.iter().map(|error| &error.description).collect();
    let (retryable, fault): (Vec<_>, Vec<_>) =
        declared.iter().map(|error| (error.retryable, error.fault)).unzip();

    let summary =
        format!("Why `{}` failed. The text in a variant is the caller's message.", contract.id());
    let variant_docs = (declared.iter())
        .map(|error| docs::text(&error.description, &format!("The code `{}`.", error.code)));
    let function_docs = (codes.iter())
        .map(|code| format!("`{code}`, with a message for the caller. An empty one stands for the code's description."));
    let (private, string) = (quote!(__skills::__private), quote!(::std::string::String));
    quote! {
        #[doc = #summary]
        #[derive(::core::fmt::Debug)]
        #[non_exhaustive]
        pub enum Error {
            #(#[doc = #variant_docs] #variants(#string),)*
            /// The caller may not make this call, and gets `FORBIDDEN`.
            Forbidden(#string),
            /// The caller gets `UNKNOWN_ERROR`, and the log gets the cause.
            Internal(__skills::Internal),
        }

        impl Error {
            #(
                #[doc = #function_docs]
                pub fn #functions(message: impl ::core::fmt::Display) -> Self {
                    Self::#variants(::std::string::ToString::to_string(&message))
                }
            )*

            /// `FORBIDDEN`, with a message for the caller.
            pub fn forbidden(message: impl ::core::fmt::Display) -> Self {
                Self::Forbidden(::std::string::ToString::to_string(&message))
            }

            /// Any error that belongs in the log alone, as in `.map_err(Error::internal)?`.
            pub fn internal(cause: impl ::core::convert::Into<__skills::Internal>) -> Self {
                Self::Internal(::core::convert::Into::into(cause))
            }
        }

        #[automatically_derived]
        impl ::core::convert::From<__skills::Internal> for Error {
            fn from(cause: __skills::Internal) -> Self {
                Self::Internal(cause)
            }
        }

        #[automatically_derived]
        impl ::core::fmt::Display for Error {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                match self {
                    #(Self::#variants(message) if message.is_empty() => f.write_str(#descriptions),)*
                    #(Self::#variants(message) |)* Self::Forbidden(message) => f.write_str(message),
                    Self::Internal(cause) => ::core::fmt::Display::fmt(cause, f),
                }
            }
        }

        #[automatically_derived]
        impl ::core::error::Error for Error {
            fn source(&self) -> ::core::option::Option<&(dyn ::core::error::Error + 'static)> {
                match self {
                    Self::Internal(cause) => ::core::error::Error::source(&**cause),
                    _ => ::core::option::Option::None,
                }
            }
        }

        #[automatically_derived]
        impl __skills::SkillError for Error {
            const CODES: &'static [#private::Declaration] = &[#(
                #private::Declaration {
                    variant: ::core::stringify!(#variants),
                    code: #codes,
                    docs: #descriptions,
                    retryable: #retryable,
                    fault: #fault,
                }
            ),*];

            fn disclose(&self) -> #private::Disclosure<'_> {
                match self {
                    #(Self::#variants(_) => #private::Disclosure::Declared(#codes, self),)*
                    Self::Forbidden(message) => #private::Disclosure::Forbidden(message),
                    Self::Internal(cause) => __skills::SkillError::disclose(cause),
                }
            }
        }

        #[automatically_derived]
        impl #private::ContractError for Error {}
    }
}

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, ImplItemFn, Visibility};

/// A function whose body is not parsed, so that a half-written one still expands.
pub(super) struct Function {
    pub(super) attrs: Vec<Attribute>,
    pub(super) vis: Visibility,
    pub(super) sig: syn::Signature,
    body: TokenStream,
}

impl Function {
    pub(super) fn of_method(method: &ImplItemFn) -> Self {
        Self {
            attrs: method.attrs.clone(),
            vis: method.vis.clone(),
            sig: method.sig.clone(),
            body: TokenStream::new(),
        }
    }
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (attrs, vis, sig) =
            (input.call(Attribute::parse_outer)?, input.parse()?, input.parse()?);
        match input.parse()? {
            TokenTree::Group(body) => Ok(Self { attrs, vis, sig, body: body.into_token_stream() }),
            _ => Err(input.error("expected a body")),
        }
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attrs, vis, sig, body } = self;
        tokens.extend(quote!(#(#attrs)* #vis #sig #body));
    }
}

/// The attributes that describe a field, which rustc does not allow on a parameter.
pub(super) fn describes_field(attr: &Attribute) -> bool {
    ["doc", "serde", "schemars"]
        .iter()
        .chain(&crate::payload::VALIDATORS)
        .any(|name| attr.path().is_ident(name))
}

pub(super) fn strip_parameter_attributes(sig: &mut syn::Signature) {
    for parameter in &mut sig.inputs {
        let attrs = match parameter {
            FnArg::Receiver(receiver) => &mut receiver.attrs,
            FnArg::Typed(typed) => &mut typed.attrs,
        };
        attrs.retain(|attr| {
            !describes_field(attr)
                && !attr.path().is_ident("input")
                && !attr.path().is_ident("inject")
        });
    }
}

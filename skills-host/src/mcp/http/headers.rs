//! Checks the headers of a call against its body, by the rules that rmcp applies to other requests.
//! A proxy may route or authorise by these headers, so a call that contradicts them must not run.

use std::borrow::Cow;

use axum::http::HeaderMap;
use rmcp::ErrorData;
use rmcp::model::ProtocolVersion;
use serde_json::value::RawValue;
use skills_core::Limits;
use skills_schema::repair::repair;

use crate::mcp::catalog::Offer;
use crate::mcp::envelope::Call;
use crate::mcp::meta::Meta;
use crate::mcp_headers::{
    self, METHOD, NAME, ParamHeader, REVISION, SESSION, plain_text, value_at,
};

/// The revision of a call, if its headers agree with it. `offer` is its tool, if the caller sees it.
pub(super) fn check(
    headers: &HeaderMap,
    call: &Call<'_>,
    meta: &Meta,
    offer: Option<(&Offer, &Limits)>,
) -> Result<ProtocolVersion, ErrorData> {
    single(headers, SESSION)?;
    let (in_header, in_meta) = (single(headers, REVISION)?, meta.parsed.protocol_version());
    let known = |name| ProtocolVersion::KNOWN_VERSIONS.iter().find(|it| it.as_str() == name);
    if let (Some(name), None) = (in_header, &in_meta)
        && known(name).is_none()
    {
        let named = serde_json::from_value(name.into()).expect("any string names a revision");
        return Err(ErrorData::unsupported_protocol_version(
            named,
            ProtocolVersion::KNOWN_VERSIONS,
        ));
    }
    if in_header >= Some(ProtocolVersion::STANDARD_HEADERS.as_str()) {
        expect(METHOD, single(headers, METHOD)?.map(Cow::from), Some("tools/call"))?;
        expect(NAME, decoded(headers, NAME)?, Some(&call.params.name))?;
        if let Some((offer, limits)) = offer.filter(|(offer, _)| !offer.param_headers.is_empty()) {
            check_params(
                headers,
                call.params.arguments.map_or("{}", RawValue::get),
                offer,
                limits,
            )?;
        }
    }
    if let Some(named) = &in_meta {
        expect(REVISION, in_header.map(Cow::from), Some(named.as_str()))?;
    }
    // A client that names no revision speaks the last one in which it need not.
    let settled = in_header.map_or(Some(&ProtocolVersion::V_2025_03_26), known);
    meta.revision(settled.filter(|revision| revision.has_initialize()))
}

fn check_params(
    headers: &HeaderMap,
    sent: &str,
    offer: &Offer,
    limits: &Limits,
) -> Result<(), ErrorData> {
    for ParamHeader { name, path, is_integer } in &offer.param_headers {
        // An object that was sent as JSON text is read as the skill will get it, which is repaired.
        let value = value_at(sent, path).unwrap_or_else(|| {
            let repaired = repair(sent.as_bytes(), &offer.contract, &[] as &[&str], limits)?;
            value_at(str::from_utf8(&repaired).ok()?, path)?
        });
        let (mut header, mut text) = (decoded(headers, name)?, value.as_ref().map(plain_text));
        if *is_integer && value.is_some_and(|value| value.is_number()) {
            header = header.map(|header| plain_integer(&header).into());
            text = text.map(|text| plain_integer(&text));
        }
        expect(name, header, text.as_deref())?;
    }
    Ok(())
}

/// `7` for `7.0` and `07`, which are the same integer.
fn plain_integer(number: &str) -> String {
    let is_zero = |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| digit == b'0');
    let whole = number.split_once('.').filter(|(_, fraction)| is_zero(fraction));
    let whole = whole.map_or(number, |(whole, _)| whole);
    let integer = whole.parse::<i128>().ok().filter(|_| !whole.starts_with('+'));
    integer.map_or_else(|| whole.to_owned(), |integer| integer.to_string())
}

/// The message quotes neither value, since an argument may be a secret.
fn expect(name: &str, header: Option<Cow<'_, str>>, body: Option<&str>) -> Result<(), ErrorData> {
    match (header, body) {
        (header, body) if header.as_deref() == body => Ok(()),
        (None, _) => Err(mismatch(name, "is missing")),
        _ => Err(mismatch(name, "does not agree with the body")),
    }
}

fn single<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, ErrorData> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (_, Some(_)) => Err(mismatch(name, "is repeated")),
        (value, None) => (value.map(|value| value.to_str()).transpose())
            .map_err(|_| mismatch(name, "is not ASCII")),
    }
}

/// A header whose value may be wrapped as `=?base64?…?=`.
fn decoded<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<Cow<'a, str>>, ErrorData> {
    let decode =
        |value| mcp_headers::decode(value).ok_or_else(|| mismatch(name, "is not valid Base64"));
    single(headers, name)?.map(decode).transpose()
}

fn mismatch(name: &str, problem: &str) -> ErrorData {
    ErrorData::header_mismatch(format!("the header `{name}` {problem}"), None)
}

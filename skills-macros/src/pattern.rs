/// Checks a pattern as the validator will read it: ECMA-262, matched in linear time.
pub(crate) fn check(pattern: &str) -> Result<(), String> {
    let translated = jsonschema_regex::to_standard_regex(pattern).ok();
    let reason = match regex_syntax::parse(translated.as_deref().unwrap_or(pattern)) {
        Ok(_) if translated.is_some() => return Ok(()),
        Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
        _ => "it is not ECMA-262 syntax".to_owned(),
    };
    Err(format!(
        "invalid pattern: {reason}; write an ECMA-262 regular expression without look-around or back-references"
    ))
}

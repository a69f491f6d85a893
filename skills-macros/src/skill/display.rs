//! The options `icon` and `meta`, which are for clients to show or read.

use serde_json::{Map, Value};
use skills_contract::{Icon, rules};
use syn::Meta;

use crate::attrs;
use crate::errors::{Errors, error};

const SOURCE: &str = "https://example.com/note.png";

/// `icon = "…"`, or `icon("…", mime = "…", sizes = […], theme = "…")`.
pub(super) fn icon(meta: &Meta, errors: &mut Errors) -> syn::Result<Icon> {
    let Meta::List(list) = meta else {
        return attrs::text(meta, SOURCE, rules::icon_source).map(Icon::new);
    };
    let Ok((source, settings)) = list.parse_args_with(attrs::string_and_rest) else {
        let usage = format!("begin with the picture's URL: `icon({SOURCE:?}, theme = \"dark\")`");
        return error(meta, usage);
    };
    errors.keep(attrs::checked(&source, rules::icon_source));
    let mut icon = Icon::new(source.value());
    for (key, option) in attrs::options(settings, &["mime", "sizes", "theme"], errors) {
        errors.keep(match key.as_str() {
            "mime" => attrs::text(&option, "image/png", rules::icon_type)
                .map(|name| icon.mime_type = Some(name)),
            "sizes" => {
                attrs::distinct(&option, "48x48", rules::icon_size).map(|it| icon.sizes = it)
            }
            _ => attrs::text(&option, "dark", rules::icon_theme).map(|it| icon.theme = Some(it)),
        });
    }
    Ok(icon)
}

/// `meta = r#"{…}"#`.
pub(super) fn meta(meta: &Meta) -> syn::Result<Map<String, Value>> {
    const USAGE: &str = r##"`meta = r#"{"com.example/group": "notes"}"#`"##;
    let Some(text) = attrs::value(meta, "").ok().and_then(attrs::string_literal) else {
        return error(meta, format!("write a JSON object in a string: {USAGE}"));
    };
    attrs::checked(&text, |json| {
        let object: Map<_, _> = serde_json::from_str(json)
            .map_err(|cause| format!("this is no JSON object ({cause}): write {USAGE}"))?;
        object.keys().try_for_each(|key| rules::meta_key(key)).map(|()| object)
    })
}

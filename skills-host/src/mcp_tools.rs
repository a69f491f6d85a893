//! A contract as an MCP tool, resource or prompt, in plain JSON, so that `export` needs no server.

use serde_json::{Value, json};
use skills_contract::schema::Place;
use skills_core::{Contract, Icon, Version};
use skills_schema::attachments::has_blobs;
use skills_schema::view::{
    ResultForm, mcp_input_schema, mcp_output_schema, tool_description, wrapped_output_schema,
};

/// The key in a tool's `_meta` that holds the skill's version.
pub(crate) const VERSION: &str = "skills/version";

/// Which outputs a protocol revision can carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outputs {
    /// Before 2026-07-28, an output that is no object is sent as `{"result": …}`.
    Objects,
    Any,
}

impl Outputs {
    /// Whether the output must be wrapped in an object. `view` is its schema as MCP lists it.
    pub(crate) fn wraps(self, view: &Value) -> bool {
        self == Self::Objects && view["type"] != "object"
    }
}

/// The tool's definition in the form that clients of every revision can read.
pub(crate) fn definition(contract: &Contract, name: &str) -> Value {
    definition_for(Outputs::Objects, ResultForm::Compact, contract, name)
}

pub(crate) fn definition_for(
    outputs: Outputs,
    form: ResultForm,
    contract: &Contract,
    name: &str,
) -> Value {
    let mut tool = shared_fields(contract, name);
    tool["inputSchema"] = mcp_input_schema(contract);
    tool["annotations"] = hints(contract);
    if let Some(view) = mcp_output_schema(contract, form) {
        tool["outputSchema"] =
            if outputs.wraps(&view) { wrapped_output_schema(view) } else { view };
    }
    tool
}

/// A resource's definition. A template has `uriTemplate` in place of `uri`.
pub(crate) fn resource_definition(contract: &Contract, name: &str) -> Value {
    let mut definition = shared_fields(contract, name);
    if let Some(resource) = &contract.resource {
        let key = if resource.uri.contains('{') { "uriTemplate" } else { "uri" };
        definition[key] = resource.uri.as_str().into();
    }
    if let Some(media_type) = resource_mime(contract) {
        definition["mimeType"] = media_type.into();
    }
    definition
}

/// The media type of a resource. That of bytes is not known before they are read.
pub(crate) fn resource_mime(contract: &Contract) -> Option<&str> {
    let output = Place::root(&contract.output_schema);
    contract.resource.as_ref()?.mime.as_deref().or(match output.types()[..] {
        ["string"] if output.is_blob() => None,
        ["string"] => Some("text/plain"),
        _ => Some("application/json"),
    })
}

/// A prompt's definition. Clients ask for arguments in order, so the required ones come first.
pub(crate) fn prompt_definition(contract: &Contract, name: &str) -> Value {
    let input = Place::root(&contract.input_schema);
    let declared: Vec<_> =
        input.keyword("required").filter_map(Value::as_array).flatten().collect();
    let mut fields = input.field_names();
    fields.sort_by_key(|field| declared.iter().position(|it| it == field).unwrap_or(usize::MAX));
    let argument = |field: &str| {
        let mut argument = json!({"name": field, "required": input.requires(field)});
        if let Some(description) =
            input.child(field).schemas.first().and_then(|it| it.get("description"))
        {
            argument["description"] = description.clone();
        }
        argument
    };
    let mut definition = shared_fields(contract, name);
    definition["arguments"] = fields.into_iter().map(argument).collect();
    definition
}

/// The fields that tools, resources and prompts all have.
fn shared_fields(contract: &Contract, name: &str) -> Value {
    let mut definition = json!({"name": name, "description": tool_description(contract)});
    if !contract.meta.is_empty() {
        definition["_meta"] = json!(contract.meta);
    }
    // A foreign tool has 1.0.0 only because it has stated no version. Where there is none, a reader
    // does not take the notes in an output for attachments.
    let is_assumed =
        contract.is_foreign() && contract.version == Version::new(1, 0, 0) && name == contract.name;
    if !is_assumed || !contract.gives_content() && has_blobs(&contract.output_schema) {
        definition["_meta"][VERSION] = json!(contract.version);
    }
    if let Some(title) = &contract.title {
        definition["title"] = title.as_str().into();
    }
    if !contract.icons.is_empty() {
        definition["icons"] = contract.icons.iter().map(icon).collect();
    }
    definition
}

fn icon(icon: &Icon) -> Value {
    let mut icon = json!(icon);
    if let Some(media_type) = icon.as_object_mut().and_then(|keys| keys.remove("mime_type")) {
        icon["mimeType"] = media_type;
    }
    icon
}

/// MCP's annotations. What the contract does not promise is left out, so clients assume the worst.
fn hints(contract: &Contract) -> Value {
    let mut hints = json!({"readOnlyHint": contract.read_only});
    if contract.is_repeatable() {
        hints["idempotentHint"] = true.into();
    }
    if contract.is_non_destructive() || contract.destructive {
        hints["destructiveHint"] = contract.destructive.into();
    }
    if !contract.open_world {
        hints["openWorldHint"] = false.into();
    }
    hints
}

#[cfg(test)]
mod tests {
    use skills_core::Resource;

    use super::*;

    #[test]
    fn a_resource_has_its_uri_and_the_media_type_of_its_output() {
        let mut contract = Contract::new("a", "A.");
        for (uri, output, key, media_type) in [
            ("n://a", json!({"type": "string"}), "uri", json!("text/plain")),
            ("n://{a}", json!({"type": "object"}), "uriTemplate", json!("application/json")),
            ("n://a", json!({"type": "string", "format": "byte"}), "uri", Value::Null),
        ] {
            (contract.resource, contract.output_schema) = (Some(Resource::new(uri)), output);
            let definition = resource_definition(&contract, "a");
            assert_eq!((&definition[key], &definition["mimeType"]), (&json!(uri), &media_type));
        }
    }

    #[test]
    fn the_version_is_listed_unless_a_reader_would_assume_it() {
        let mut contract = Contract::new("a", "A.");
        assert_eq!(definition(&contract, "a")["_meta"][VERSION], "1.0.0");
        contract.input_schema = json!({skills_contract::schema::FOREIGN: true});
        assert_eq!(definition(&contract, "a").get("_meta"), None);
        assert_eq!(definition(&contract, "a_v1")["_meta"][VERSION], "1.0.0");
        contract.version.patch = 1;
        assert_eq!(definition(&contract, "a")["_meta"][VERSION], "1.0.1");
        contract.version.patch = 0;
        contract.output_schema = json!({"type": "string", "format": "byte"});
        assert_eq!(definition(&contract, "a")["_meta"][VERSION], "1.0.0");
    }

    #[test]
    fn a_prompt_lists_its_required_arguments_first() {
        let mut contract = Contract::new("a", "A.");
        contract.input_schema =
            json!({"properties": {"a": {}, "b": {"description": "B."}}, "required": ["b"]});
        assert_eq!(
            prompt_definition(&contract, "a")["arguments"],
            json!([
                {"name": "b", "description": "B.", "required": true},
                {"name": "a", "required": false},
            ])
        );
    }
}

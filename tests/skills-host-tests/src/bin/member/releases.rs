//! `person_greet` in the release that `MEMBER_RELEASE` names. It is linked into no program.

use serde_json::{Value, json};
use skills_core::{Builder, CodedError, Contract};

pub(crate) fn register(builder: Builder) -> Builder {
    let Ok(release) = std::env::var("MEMBER_RELEASE") else { return builder };
    let mut contract: Contract =
        serde_json::from_str(include_str!("../../../contracts/person_greet.skill.json")).unwrap();
    match &*release {
        "1.0.0" => {}
        "1.1.0" => {
            contract.version.minor = 1;
            contract.input_schema["properties"]["title"] = json!({"type": "string"});
            contract.output_schema["properties"]["is_formal"] = json!({"type": "boolean"});
            contract.output_schema["required"] = json!(["greeting", "is_formal"]);
        }
        "1.2.0" => {
            contract.version.minor = 2;
            contract.input_schema["properties"]["nickname"] = json!({"type": "string"});
        }
        "limited" => contract.rate_limit = "5/min".parse().ok(),
        "edited" => contract.description = "Hails a person.".to_owned(),
        "breaking" => {
            contract.version.minor = 2;
            contract.input_schema["properties"]["name"]["maxLength"] = json!(3);
        }
        _ => panic!("there is no release {release}"),
    }
    let has_titles = contract.version.minor == 1;
    builder.register(contract, move |input: Value, _| async move {
        let (name, title) = (input["name"].as_str().unwrap(), input["title"].as_str());
        if name == "Nobody" {
            return Err(CodedError::new("NAME_UNKNOWN", "nobody has this name"));
        }
        let address = title.map_or(name.to_owned(), |title| format!("{title} {name}"));
        let mut output = json!({"greeting": format!("Hello, {address}.")});
        if has_titles {
            output["is_formal"] = title.is_some().into();
        }
        Ok(output)
    })
}

#[derive(
    ::skills_core::__private::serde::Serialize,
    ::skills_core::__private::serde::Deserialize,
    ::skills_core::__private::schemars::JsonSchema
)]
#[serde(crate = "::skills_core::__private::serde")]
#[schemars(crate = "::skills_core::__private::schemars")]
struct Order {
    #[schemars(
        transform = |schema:&mut::skills_core::__private::schemars::Schema|{<Vec<String>as::skills_core::__private::Measured>::length(
            schema,
            ::core::option::Option::None,
            ::core::option::Option::Some(
                ::skills_core::__private::Bound::into_value(20u64)
            )
        );<Vec<String>as::skills_core::__private::Listed>::each(
            schema,
            |schema:&mut::skills_core::__private::schemars::Schema|{<<Vec<String>as::skills_core::__private::Listed>::Item
            as::skills_core::__private::Textual>::keyword(schema, "format", "email");}
        );}
    )]
    notify: Vec<String>,
}
const _: () = {
    #[allow(unused_imports)]
    use ::skills_core::__private::ProbeDefaults as _;
    #[automatically_derived]
    impl ::skills_core::__private::Payload for Order {
        const FIELDS: ::skills_core::__private::Fields = ::skills_core::__private::Fields {
            own: &["notify"],
            flattened: &[],
        };
        const INPUTS: ::skills_core::__private::Inputs = ::skills_core::__private::Inputs(
            &[("notify", false)],
        );
    }
};
#[automatically_derived]
impl ::skills_core::__private::Form for Order
where
    for<'__maybe> Vec<String>: ::skills_core::__private::Flat,
{}

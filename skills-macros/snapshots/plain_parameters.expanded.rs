/// Repeats a text.
fn text_repeat(text: &str, times: u8, style: Style) -> String {
    style.apply(text).repeat(times.into())
}
///The skill of `text_repeat`, for typed calls and pipelines.
#[derive(::core::fmt::Debug)]
struct TextRepeatSkill;
const _: () = {
    #[allow(unused_imports)]
    use ::skills_core::__private::ProbeDefaults as _;
    type __Output = <String as ::skills_core::__private::Returns<
        { ::skills_core::__private::Probe::<String>::IS_RESULT },
    >>::Output;
    type __Error = <String as ::skills_core::__private::Returns<
        { ::skills_core::__private::Probe::<String>::IS_RESULT },
    >>::Error;
    type __Field0 = <Style as ::skills_core::__private::Checked<
        { <Style as ::skills_core::__private::Input>::IS_VALID },
    >>::Type;
    use ::skills_core::__private::serde::Serialize as __Serialize;
    #[derive(
        ::skills_core::__private::serde::Serialize,
        ::skills_core::__private::serde::Deserialize,
        ::skills_core::__private::schemars::JsonSchema
    )]
    #[serde(crate = "::skills_core::__private::serde")]
    #[schemars(crate = "::skills_core::__private::schemars")]
    #[serde(bound(serialize = "for<'a> __Field0: __Serialize,"))]
    #[schemars(bound = "")]
    pub struct __Input {
        text: ::std::string::String,
        #[schemars(
            transform = |schema:&mut::skills_core::__private::schemars::Schema|{<u8
            as::skills_core::__private::Numeric>::range(
                schema,
                ::core::option::Option::Some(
                    ::skills_core::__private::Bound::into_value(1u64)
                ),
                ::core::option::Option::None
            );}
        )]
        times: u8,
        style: __Field0,
    }
    const _: () = {
        if 1f64 < <u8 as ::skills_core::__private::Numeric>::LOWEST
            || 1f64 > <u8 as ::skills_core::__private::Numeric>::HIGHEST
        {
            ::core::panic!(
                "the field's type cannot hold this bound: correct the bound, or use a wider type"
            )
        }
    };
    #[automatically_derived]
    impl ::skills_core::Skill for TextRepeatSkill {
        const NAME: &'static ::core::primitive::str = "text_repeat";
        const MAJOR: ::core::primitive::u64 = 1u64;
        const LINK: ::core::option::Option<::skills_core::__private::Link> = ::core::option::Option::Some(
            ::skills_core::__private::Link(
                "text_repeat@1",
                [true, true, false, true, true],
            ),
        );
        type Input = (::std::string::String, u8, Style);
        type Output = __Output;
        type Error = __Error;
        type Wire = __Input;
        #[inline]
        fn wire(__input: Self::Input) -> Self::Wire {
            __Input {
                text: __input.0,
                times: __input.1,
                style: __input.2,
            }
        }
    }
    #[::skills_core::__private::linkme::distributed_slice(
        ::skills_core::__private::SKILLS
    )]
    #[linkme(crate = ::skills_core::__private::linkme)]
    static __SKILL: ::core::option::Option<::skills_core::__private::Descriptor> = ::core::option::Option::Some(::skills_core::__private::Descriptor {
        name: "text_repeat",
        major: 1u64,
        location: ::skills_core::Location {
            file: ::core::file!(),
            line: ::core::line!(),
        },
        contract_json: "{\"contract_format\":1,\"name\":\"text_repeat\",\"version\":\"1.0.0\",\"description\":\"\",\"read_only\":true,\"input_schema\":{\"type\":\"object\"},\"output_schema\":{},\"timeout_ms\":30000}",
        fallback: ::core::option::Option::None,
        source: ::skills_core::__private::Source::Types {
            docs: " Repeats a text.",
            input: <__Input as ::skills_core::__private::Input>::schema,
            output: <__Output as ::skills_core::__private::Output>::schema,
            errors: <__Error as ::skills_core::__private::Failure>::CODES,
        },
        needs: &[],
        is_blocking: true,
        start: |__arguments, __injector| {
            let __input = <__Input as ::skills_core::__private::Input>::read(
                __arguments,
            )?;
            ::skills_core::__private::job(async move {
                match <String as ::skills_core::__private::Returns<
                    { ::skills_core::__private::Probe::<String>::IS_RESULT },
                >>::into_result(
                    text_repeat(&__input.text, __input.times, __input.style),
                ) {
                    ::core::result::Result::Ok(__value) => {
                        <__Output as ::skills_core::__private::Output>::finish(__value)
                    }
                    ::core::result::Result::Err(__value) => {
                        <__Error as ::skills_core::__private::Failure>::finish(__value)
                    }
                }
            })
        },
    });
    #[cfg(not(test))]
    #[unsafe(
        export_name = ::core::concat!(
            "skill_name_and_major_must_be_unique.",
            "text_repeat.v1",
            ".",
            ::core::env!("CARGO_CRATE_NAME"),
            ".",
            ::core::env!("CARGO_PKG_VERSION")
        )
    )]
    static __UNIQUE: () = ();
};

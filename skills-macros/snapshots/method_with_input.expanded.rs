impl Ledger {
    /// Books an entry.
    pub async fn ledger_post(&self, entry: Entry) -> Result<Receipt, PostError> {
        self.post(entry).await
    }
}
///The skill of `ledger_post`, for typed calls and pipelines.
#[derive(::core::fmt::Debug)]
pub struct LedgerPostSkill;
const _: () = {
    #[allow(unused_imports)]
    use ::skills_core::__private::ProbeDefaults as _;
    type __Output = <Result<
        Receipt,
        PostError,
    > as ::skills_core::__private::Returns<
        { ::skills_core::__private::Probe::<Result<Receipt, PostError>>::IS_RESULT },
    >>::Output;
    type __Error = <Result<
        Receipt,
        PostError,
    > as ::skills_core::__private::Returns<
        { ::skills_core::__private::Probe::<Result<Receipt, PostError>>::IS_RESULT },
    >>::Error;
    if !::skills_core::__private::Probe::<Entry>::MAY_BE_OBJECT {
        ::core::panic!(
            "an `#[input]` must be an object, such as a struct: remove `#[input]` to take this as a field"
        )
    }
    #[automatically_derived]
    impl ::skills_core::Skill for LedgerPostSkill {
        const NAME: &'static ::core::primitive::str = "ledger_post";
        const MAJOR: ::core::primitive::u64 = 2u64;
        const LINK: ::core::option::Option<::skills_core::__private::Link> = ::core::option::Option::Some(
            ::skills_core::__private::Link(
                "ledger_post@2",
                [false, false, false, false, true],
            ),
        );
        type Input = Entry;
        type Output = __Output;
        type Error = __Error;
        type Wire = Entry;
        #[inline]
        fn wire(__input: Self::Input) -> Self::Wire {
            __input
        }
    }
    #[::skills_core::__private::linkme::distributed_slice(
        ::skills_core::__private::SKILLS
    )]
    #[linkme(crate = ::skills_core::__private::linkme)]
    static __SKILL: ::core::option::Option<::skills_core::__private::Descriptor> = ::core::option::Option::Some(::skills_core::__private::Descriptor {
        name: "ledger_post",
        major: 2u64,
        location: ::skills_core::Location {
            file: ::core::file!(),
            line: ::core::line!(),
        },
        contract_json: "{\"contract_format\":1,\"name\":\"ledger_post\",\"version\":\"2.1.0\",\"description\":\"\",\"input_schema\":{\"type\":\"object\"},\"output_schema\":{},\"timeout_ms\":5000}",
        fallback: ::core::option::Option::None,
        source: ::skills_core::__private::Source::Types {
            docs: " Books an entry.",
            input: <Entry as ::skills_core::__private::Input>::schema,
            output: <__Output as ::skills_core::__private::Output>::schema,
            errors: <__Error as ::skills_core::__private::Failure>::CODES,
        },
        needs: &[<Ledger as ::skills_core::__private::Injected>::DEPENDENCY],
        is_blocking: false,
        start: |__arguments, __injector| {
            let __input = <Entry as ::skills_core::__private::Input>::read(__arguments)?;
            ::skills_core::__private::job(async move {
                match <Result<
                    Receipt,
                    PostError,
                > as ::skills_core::__private::Returns<
                    {
                        ::skills_core::__private::Probe::<
                            Result<Receipt, PostError>,
                        >::IS_RESULT
                    },
                >>::into_result(
                    <Ledger>::ledger_post(
                            <Ledger as ::skills_core::__private::Injected>::get(
                                &__injector,
                            ),
                            __input,
                        )
                        .await,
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
            "ledger_post.v2",
            ".",
            ::core::env!("CARGO_CRATE_NAME"),
            ".",
            ::core::env!("CARGO_PKG_VERSION")
        )
    )]
    static __UNIQUE: () = ();
};

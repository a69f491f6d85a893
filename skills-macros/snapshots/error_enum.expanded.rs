#[automatically_derived]
impl ::skills_core::SkillError for PostError {
    const CODES: &'static [::skills_core::__private::Declaration] = &[
        ::skills_core::__private::Declaration {
            variant: "PeriodClosed",
            code: "PERIOD_CLOSED",
            docs: " The period is closed.",
            retryable: true,
            fault: false,
        },
    ];
    fn disclose(&self) -> ::skills_core::__private::Disclosure<'_> {
        match *self {
            Self::PeriodClosed { .. } => {
                ::skills_core::__private::Disclosure::Declared("PERIOD_CLOSED", self)
            }
            Self::Io { .. } => {
                ::skills_core::__private::Disclosure::Internal(
                    self,
                    ::core::option::Option::None,
                )
            }
        }
    }
}

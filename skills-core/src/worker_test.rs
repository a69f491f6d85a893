/// Lets a test binary run isolated skills. Write it once, outside any function.
///
/// It defines the test `skills_worker`, which is where a worker process enters
/// the binary, as it does a program at [`worker_entry`](crate::worker_entry).
///
/// ```
/// use skills_core::{Builder, Executor, SetupError};
///
/// async fn setup() -> Result<Builder, SetupError> {
///     Ok(Executor::builder())
/// }
///
/// skills_core::worker_test!(setup);
/// ```
#[macro_export]
macro_rules! worker_test {
    ($setup:expr) => {
        #[test]
        fn skills_worker() {
            #[$crate::__private::linkme::distributed_slice($crate::__private::WORKER_TESTS)]
            #[linkme(crate = $crate::__private::linkme)]
            static PATH: ::core::option::Option<&str> = ::core::option::Option::Some(
                ::core::concat!(::core::module_path!(), "::skills_worker"),
            );

            $crate::worker_entry($setup);
        }
    };
}

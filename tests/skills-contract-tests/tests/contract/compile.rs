//! Each mistake gives one error. `TRYBUILD=overwrite` records the messages anew.

use std::fs;
use std::path::Path;

#[test]
fn mistakes_fail_the_build() {
    // trybuild compiles the cases in a package of its own, which is where their paths start.
    let package =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("../tests/trybuild/skills-contract-tests");
    for folder in ["contracts", "tests/faulty"] {
        fs::create_dir_all(package.join(folder)).unwrap();
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            fs::copy(&path, package.join(&path)).unwrap();
        }
    }
    let cases = trybuild::TestCases::new();
    // With a case that passes, trybuild builds and does not only check, which a repeated symbol needs.
    cases.pass("tests/pass/*.rs");
    cases.compile_fail("tests/fail/*.rs");
}

//! What does not compile, and what the compiler says.
//!
//! `TRYBUILD=overwrite cargo test -p skills-derive-tests --test ui` renews the `.stderr` files.

use std::fs;
use std::path::{Path, PathBuf};

/// The cases that give more than one error or warning, and how many.
const EXEMPT: &[(&str, usize)] = &[
    // It holds three mistakes.
    ("options/several_mistakes", 3),
    // serde's derive adds a warning.
    ("payload/fields_with_one_name", 2),
    ("payload/variants_with_one_name", 2),
    // rustc's own checks.
    ("policies/fallback_is_no_skill", 2),
    ("constraints/constant_not_a_number", 2),
    ("errors/not_send", 2),
    ("types/private_input_of_public_skill", 2),
    // Without `self`, nothing tells the macro that it stands in an `impl` block.
    ("methods/function_without_skills", 4),
];

#[test]
fn mistakes_fail_the_build() {
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
}

/// `cargo check` does not compare symbols, and trybuild only builds where a case has to pass.
#[test]
fn one_name_and_major_twice_fails_the_build() {
    let cases = trybuild::TestCases::new();
    cases.pass("tests/build/name_with_two_majors.rs");
    cases.compile_fail("tests/build/name_and_major_twice.rs");
}

#[test]
fn each_mistake_gives_one_error() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let cases: Vec<_> = (entries(&tests.join("ui")).chain([tests.join("build")]))
        .flat_map(|folder| entries(&folder))
        .filter(|path| path.extension().is_some_and(|extension| extension == "stderr"))
        .collect();
    let mut exemptions = 0;
    for path in cases {
        let exempt = EXEMPT.iter().find(|(name, _)| path.with_extension("").ends_with(name));
        exemptions += usize::from(exempt.is_some());
        let stderr = fs::read_to_string(&path).unwrap();
        let is_heading = |line: &&str| line.starts_with("error") || line.starts_with("warning");
        assert_eq!(
            stderr.lines().filter(is_heading).count(),
            exempt.map_or(1, |(_, count)| *count),
            "{}",
            path.display()
        );
    }
    assert_eq!(exemptions, EXEMPT.len(), "an exempt case is gone");
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

use std::fs;

use serde_json::json;

use crate::run;

#[test]
fn list_shows_every_major_and_filters() {
    assert_eq!(
        run(&["list", "--domain", "form"]).stdout,
        "form_echo  0.9.0  (deprecated) Returns nothing.\nform_echo  1.2.0  Returns the form.\n"
    );
    let tagged = run(&["list", "--tag", "forms", "--json"]).json();
    assert_eq!((tagged.as_array().unwrap().len(), &tagged[0]["version"]), (1, &json!("1.2.0")));
    let none = run(&["list", "--tag", "form"]);
    assert_eq!(
        (none.status, &*none.stdout, &*none.stderr),
        (0, "", "no skill matches; did you mean `forms`?\n")
    );
}

#[test]
fn show_spells_out_the_fields_and_has_colour_only_where_asked() {
    let shown = run(&["show", "form_echo"]).stdout;
    let lines: Vec<_> =
        shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "form_echo 1.2.0",
        "Effects read_only",
        "count integer or null [optional, at least 1]",
        "address.zip string",
    ] {
        assert!(lines.iter().any(|own| own == line), "{line} is not in {shown}");
    }
    assert!(
        !shown.contains('\x1b')
            && run(&["show", "form_echo", "--color", "always"]).stdout.contains('\x1b')
    );
    assert_eq!(run(&["show", "form_echo@0", "--json"]).json()["deprecated"], "Use major 1.");
}

#[test]
fn export_prints_or_writes_one_file_for_each_major() {
    assert_eq!(
        run(&["export", "--format", "json", "--domain", "form"]).json()[1]["version"],
        "1.2.0"
    );
    for (format, extension, start) in [
        ("yaml", "yaml", "contract_format: 1\n"),
        ("json", "json", "{\n"),
        ("markdown", "md", "# form_echo"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().join("verträge");
        let export = |more: &[&str]| {
            let export = ["export", "--domain", "form", "--format", format, "--out"];
            run(&[&export, &[out.to_str().unwrap()][..], more].concat())
        };
        assert_eq!(export(&[]).status, 0);
        let newest = out.join(format!("form_echo.v1.skill.{extension}"));
        let text = fs::read_to_string(&newest).unwrap();
        assert!(text.starts_with(start), "{text}");

        fs::write(&newest, text.replace("1.2.0", "1.1.0")).unwrap();
        assert_eq!((export(&[]).status, &fs::read_to_string(&newest).unwrap()), (0, &text));

        fs::write(&newest, "Mine.").unwrap();
        assert_eq!((export(&[]).status, &*fs::read_to_string(&newest).unwrap()), (2, "Mine."));
        assert_eq!(export(&["--force"]).stdout.lines().count(), 2);
        assert_eq!(
            (fs::read_to_string(&newest).unwrap(), fs::read_dir(&out).unwrap().count()),
            (text, 2)
        );
    }
}

#[test]
fn the_version_is_that_of_the_host() {
    let version =
        format!("hosted unknown (built with skills-host {})\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(run(&["--version"]).stdout, version);
}

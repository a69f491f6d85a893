//! `--overrides` in the commands that read it once.

use crate::app::custom;
use crate::{Run, feed};

fn run(file: impl AsRef<[u8]>, command: &str) -> Run {
    let mut command = custom("", &Vec::from_iter(command.split(' ')));
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, file).unwrap();
    feed(command.arg("--overrides").arg(path.path()).env("CUSTOM_NAME", "Ada"), b"")
}

#[test]
fn show_gives_the_terms_in_force() {
    let file = "options_tell:\n  timeout: 2min # slow\n  sample: 0.05\noptions_tell@1: {max_concurrency: 2}\n";
    let shown = run(file, "show options_tell").stdout;
    for row in
        ["120000 ms (overridden; the contract has 10000 ms)", "1000/s\n", "at most 2 (overridden)"]
    {
        assert!(shown.contains(row), "{shown}");
    }
    let json = run(file, "show options_tell --json").json();
    assert_eq!(
        (&json["timeout_ms"], &json["in_force"]["timeout_ms"]),
        (&10_000.into(), &120_000.into())
    );

    let windows = format!("\u{feff}{}", file.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [windows.as_bytes(), &utf16] {
        assert_eq!(run(variant, "show options_tell").stdout, shown);
    }
    for empty in ["", "# nothing\n", "options_tell:\n"] {
        let run = run(empty, "show options_tell");
        assert!(run.status == 0 && !run.stdout.contains("overridden"), "{}", run.stderr);
    }
}

#[test]
fn a_disabled_skill_is_not_listed_or_called() {
    let file = "caller_tell: {enabled: false}";
    for command in ["list", "search tells"] {
        let listed = run(file, command).stdout;
        assert!(listed.contains("options_tell") && !listed.contains("caller_tell"), "{listed}");
    }
    for command in ["call caller_tell", "call caller_tell --dry-run", "run caller_tell"] {
        let message = &run(file, command).json()["error"]["message"];
        assert_eq!(message, "`caller_tell` is disabled by the operator", "{command}");
    }
}

#[test]
fn each_mistake_has_its_line_and_fails_the_start() {
    for (file, mistake) in [
        (
            "\ncaler_tell:\n  sample: 1",
            "line 2: there is no skill `caler_tell`; did you mean `caller_tell`?",
        ),
        (
            "caller_tell@2: {}",
            "line 1: there is no skill `caller_tell@2`; did you mean `caller_tell@1`?",
        ),
        (
            "caller_tell:\n  sample: 1\n  timeuot: 1s",
            "line 3: unknown key `timeuot`; did you mean `timeout`?",
        ),
        ("caller_tell:\n  timeout: 30", "line 2: `timeout`: \"30\" is not a duration"),
        ("caller_tell:\n  enabled:", "line 2: `enabled`: \"null\" is not `true` or `false`"),
        ("caller_tell: {max_concurrency: 0}", "line 1: `max_concurrency`: zero would let no call"),
        (
            "caller_tell: {sample: 5}",
            "line 1: `sample`: the share of calls to sample must be from 0 to 1",
        ),
        ("caller_tell: {}\ncaller_tell: {}", "line 2: `caller_tell` is given twice"),
        ("caller_tell:\n\u{a0}\u{a0}enabled: false", "line 2 has a tab or a no-break space"),
        ("caller_tell:\nenabled: false", "line 2: expected YAML such as"),
    ] {
        for command in ["serve", "call options_tell", "show options_tell"] {
            let run = run(file, command);
            assert!(run.status == 2 && run.stderr.contains(mistake), "{command}: {}", run.stderr);
        }
    }
    // The set-up might register it, and `show` runs none.
    assert_eq!(["show options_tell", "serve"].map(|it| run("zebra: {}", it).status), [0, 2]);
}

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Run, feed, hosted};

fn batch(skill: &str, input: &[u8]) -> (Run, Vec<Value>) {
    let run = feed(&mut hosted(&["call", skill, "--batch", "-"]), input);
    let replies = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (run, replies)
}

#[test]
fn a_batch_carries_on_past_bad_lines_and_numbers_each_reply() {
    let (run, replies) = batch("form_echo", b"\xef\xbb\xbf{\"count\": 1}\r\n\r\n{oops\n{\"code\": \"\xff\"}\n{\"count\": 0}\n{\"count\": 6}");
    let seen: Vec<_> = replies
        .iter()
        .map(|reply| json!([reply["line"], reply["data"]["count"], reply["error"]["code"]]))
        .collect();
    let refused = |line| json!([line, null, "INVALID_INPUT"]);
    assert_eq!(
        seen,
        [json!([1, 1, null]), refused(3), refused(4), refused(5), json!([6, 6, null])]
    );
    assert_eq!((run.status, &*run.stderr), (1, "2 succeeded, 3 failed\n"));
}

#[test]
fn a_line_past_the_limit_costs_only_itself() {
    let (_, replies) = batch("form_echo", &[&vec![b' '; 33 << 20][..], b"{}\n{}\n"].concat());
    assert!(replies[0]["error"]["message"].as_str().unwrap().contains("limit of 33554432 bytes"));
    assert_eq!(
        (replies.len(), &replies[1]["ok"], &replies[1]["line"]),
        (2, &json!(true), &json!(2))
    );
}

#[test]
fn replies_keep_their_order_when_a_later_call_ends_first() {
    let (run, replies) = batch("turn_take", b"{\"waits\": true}\n{\"waits\": false}\n");
    assert_eq!(
        (run.status, &replies[0]["data"], &replies[1]["data"]),
        (0, &json!(true), &json!(false))
    );
}

#[test]
fn each_reply_comes_before_the_input_has_ended() {
    let mut command = hosted(&["call", "form_echo", "--batch", "-"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut replies) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (line, count) in [("{}", "null"), (r#"{"count": 2}"#, "2")] {
        writeln!(input, "{line}").unwrap();
        assert!(replies.next().unwrap().unwrap().contains(&format!(r#""count":{count}"#)));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_write_that_has_timed_out_is_not_joined_by_the_next_and_prints_among_no_replies() {
    let run = feed(
        &mut hosted(&["call", "thread_park", "--batch", "-", "--timeout", "500ms"]),
        b"{}\n{}\n",
    );
    let retryable: Vec<_> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["error"]["retryable"].clone())
        .collect();
    assert_eq!(retryable, [false, true]);
    assert_eq!(run.stderr.matches("parked").count(), 1);
}

#[test]
fn a_file_that_is_not_json_lines_is_told_so() {
    assert!(
        batch("form_echo", b"{\n  \"count\": 1\n}\n")
            .0
            .stderr
            .contains("one whole input on each line")
    );
}

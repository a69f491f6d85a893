//! Credentials, TLS and permissions.

use std::fs;
use std::process::Command;

use super::Cluster;
use crate::mcp::until;
use crate::{Run, feed};

const PAGE: &str = include_str!("../../../../../docs/fleet.md");

/// The manual's example of a server's configuration.
pub(super) fn permissions() -> &'static str {
    PAGE.split("```conf\n").nth(1).unwrap().split("```").next().unwrap()
}

/// Runs with the most verbose log, which must not hold `secret`.
fn run(command: &mut Command, secret: &str) -> Run {
    let run = feed(command.env("RUST_LOG", "trace"), b"");
    assert!(!run.stderr.contains(secret) && !run.stdout.contains(secret), "{}", run.stderr);
    run
}

#[test]
#[ignore = "needs nats-server"]
fn credentials_work_in_each_form_and_reach_no_log() {
    const SECRET: &str = "hush-hush";
    let users =
        Cluster::start_with(|_| format!("authorization {{user: me, password: \"{SECRET}@\"}}"));
    let tokens = Cluster::start_with(|_| format!("authorization {{token: \"{SECRET}\"}}"));
    let url = |cluster: &Cluster, login: &str| format!("nats://{login}@127.0.0.1:{}", cluster.port);
    let with_password = url(&users, &format!("me:{SECRET}%40"));
    let password = format!("{SECRET}@");
    for (cluster, variables, complaint) in [
        (&users, vec![("NATS_URL", &*with_password)], ""),
        (&users, vec![("NATS_USER", "me"), ("NATS_PASSWORD", &password)], ""),
        (&tokens, vec![("NATS_URL", &url(&tokens, SECRET))], ""),
        (&tokens, vec![("NATS_TOKEN", SECRET)], ""),
        (
            &users,
            vec![("NATS_URL", &url(&users, &format!("me:{SECRET}")))],
            "authorization violation",
        ),
        (&users, vec![("NATS_URL", &format!("nats://me:{SECRET}"))], "URL is not valid"),
        (&users, vec![("NATS_NKEY", SECRET)], "the file that NATS_NKEY names"),
        (&users, vec![("NATS_CREDS", SECRET)], "the file that NATS_CREDS names"),
    ] {
        let run = run(cluster.member(&["list", "--remote"]).envs(variables), SECRET);
        assert_eq!(run.status, if complaint.is_empty() { 0 } else { 2 }, "{}", run.stderr);
        assert!(run.stderr.contains(complaint), "{}", run.stderr);
    }

    let mut serve = users.member(&["serve", "--nats", &with_password]);
    let worker = users.spawn(serve.env("RUST_LOG", "trace"), "serving");
    let combination = format!("combination={SECRET}");
    let called = run(
        &mut users.member(&["call", "vault_open", &combination, "--remote", &with_password]),
        SECRET,
    );
    assert_eq!(called.json()["data"], SECRET.len());
    assert!(!worker.log().contains(SECRET));
}

#[test]
#[ignore = "needs nats-server"]
fn an_nkey_signs_in_from_its_own_file_or_a_creds_file() {
    let key = nkeys::KeyPair::new_user();
    let seed = key.seed().unwrap();
    let cluster = Cluster::start_with(|_| {
        format!("authorization {{users: [{{nkey: {}}}]}}", key.public_key())
    });
    fs::write(cluster.path("user.nk"), format!("\u{feff}{seed}\r\n")).unwrap();
    let list = || cluster.member(&["list", "--remote"]);
    assert_eq!(run(list().env("NATS_NKEY", cluster.path("user.nk")), &seed).status, 0);
    assert_eq!(run(&mut list(), &seed).status, 2);

    let run = |text: String| {
        fs::write(cluster.path("user.creds"), text).unwrap();
        run(list().env("NATS_CREDS", cluster.path("user.creds")), &seed).stderr
    };
    assert!(run(seed.clone()).contains("does not hold a JWT and a seed"));
    // This server has no operator, so it turns down the JWT that it is offered.
    let block = |kind: &str, text: &str| {
        format!("-----BEGIN {kind}-----\r\n{text}\r\n------END {kind}------\r\n")
    };
    let log = run(block("NATS USER JWT", "a.b.c") + &block("USER NKEY SEED", &seed));
    assert!(log.contains("authorization violation"), "{log}");
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn tls_checks_both_sides() {
    let cluster = Cluster::start_with(|cluster| {
        let certify = |name: &str, more: &str| {
            let arguments = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                 -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
            );
            let mut openssl = Command::new("openssl");
            let made =
                openssl.args(arguments.split_whitespace()).current_dir(&cluster.folder).output();
            assert!(made.unwrap().status.success());
        };
        let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        for (name, more) in [("ca", ""), ("stranger", ""), ("server", leaf), ("client", leaf)] {
            certify(name, more);
        }
        let [cert, key, ca] = ["server.pem", "server.key", "ca.pem"].map(|name| cluster.path(name));
        format!("tls {{cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true}}")
    });
    let files = [("NATS_CA", "ca.pem"), ("NATS_CERT", "client.pem"), ("NATS_KEY", "client.key")];
    let member = |arguments: &[&str], files: &[(&str, &str)]| {
        let mut command = cluster.member(arguments);
        command.envs(files.iter().map(|(variable, name)| (variable, cluster.path(name))));
        command
    };
    let worker = cluster.spawn(&mut member(&["serve", "--nats"], &files), "serving");
    let call = |files| {
        feed(&mut member(&["call", "clock_wait", "milliseconds=0", "--remote"], files), b"")
    };
    assert_eq!(call(&files).json()["data"], worker.id());
    assert_eq!(call(&files[..1]).status, 2);
    assert!(call(&files[..2]).stderr.contains("NATS_CERT and NATS_KEY go together"));
    let mistrustful = [("NATS_CA", "stranger.pem"), files[1], files[2]];
    assert!(call(&mistrustful).stderr.contains("certificate"));

    // A server that comes back with a certificate which is not trusted.
    let config = fs::read_to_string(cluster.path("nats.conf")).unwrap();
    fs::write(cluster.path("nats.conf"), config.replace("server.", "stranger.")).unwrap();
    let mut cluster = cluster;
    cluster.server = None;
    cluster.start_server();
    until(|| worker.log().contains("certificate"));

    // Whoever asks for TLS is not served without it.
    let plain = Cluster::start();
    assert_eq!(plain.run(&["list", "--remote", &plain.url().replace("nats:", "tls:")]).status, 2);
}

#[test]
#[ignore = "needs nats-server"]
fn the_permissions_of_the_manual_let_each_do_its_part_and_no_more() {
    let example = permissions();
    let cluster = Cluster::start_with(|_| {
        let passwords = ["WORKER", "GATEWAY", "VISITOR", "OPERATOR"]
            .map(|user| format!("{user}_PASSWORD: open\n"));
        format!("max_payload: 64KB\n{}{example}", passwords.concat())
    });
    let member = |user: &str, arguments: &[&str]| {
        let mut command = cluster.member(arguments);
        command.env("NATS_USER", user).env("NATS_PASSWORD", "open");
        command.env("NATS_INBOX_PREFIX", format!("_INBOX.{user}"));
        command
    };
    let mut serve = member("worker", &["serve", "--nats"]);
    let workers =
        ["1.0.0", "1.1.0"].map(|it| cluster.spawn(serve.env("MEMBER_RELEASE", it), "serving"));
    let call = |user: &str, guest: &str, arguments: &[&str]| {
        feed(
            member(user, &[&["call"], arguments, &["--remote"]].concat())
                .env("SKILLS_GUEST", guest),
            b"",
        )
    };

    let large = format!("text={}", "a".repeat(100_000));
    for arguments in [
        &["text_repeat", &large, "times=2"][..],
        &["vault_open", "combination=1"],
        &["quota_spend"],
    ] {
        let run = call("gateway", "", arguments);
        assert_eq!((run.status, &*run.stderr), (0, ""));
    }
    let greeted = call("visitor", "1", &["person_greet", "name=Ada", "title=Dr"]);
    assert_eq!((greeted.status, &*greeted.stderr), (0, ""));
    for (guest, arguments) in
        [("", &["person_greet", "name=Ada"]), ("1", &["vault_open", "combination=1"])]
    {
        let error = call("visitor", guest, arguments).json()["error"].take();
        assert_eq!(error["code"], "FORBIDDEN");
        assert!(error["message"].as_str().unwrap().contains("skills.call."), "{error}");
    }
    let error = call("visitor", "1", &["text_repeat", &large, "times=1"]).json()["error"].take();
    assert_eq!(error["code"], "FORBIDDEN", "{error}");
    fs::write(cluster.path("burst.jsonl"), "{\"milliseconds\": 0}\n".repeat(300)).unwrap();
    let burst = cluster.path("burst.jsonl");
    let burst =
        call("visitor", "1", &["clock_wait", "--batch", burst.to_str().unwrap(), "--jobs", "300"]);
    assert_eq!(burst.stdout.matches("FORBIDDEN").count(), 300, "{}", burst.stdout);
    for command in ["fleet promote person_greet 1.1.0", "health --suspend quota_spend --remote"] {
        let arguments = Vec::from_iter(command.split(' '));
        assert_eq!(feed(&mut member("gateway", &arguments), b"").status, 2);
        let run = feed(&mut member("operator", &arguments), b"");
        assert!(run.status == 0 && !run.stderr.contains("Violation"), "{}", run.stderr);
    }
    let status = feed(&mut member("gateway", &["fleet", "status", "--json"]), b"");
    assert_eq!((&status.json()[0]["gaps"], &*status.stderr), (&serde_json::json!([]), ""));
    for worker in &workers {
        assert!(!worker.log().contains("Violation"), "{}", worker.log());
    }

    // A caller can neither publish a contract nor pose as a worker.
    let file = cluster.path("new.skill.json");
    fs::write(&file, super::GREET.replace("1.0.0", "2.0.0")).unwrap();
    for arguments in
        [&["publish", file.to_str().unwrap()][..], &["serve", "--nats", "--only", "text_repeat"]]
    {
        let run = feed(&mut member("gateway", arguments), b"");
        assert!(run.status == 2 && run.stderr.contains("Permissions Violation"), "{}", run.stderr);
    }
}

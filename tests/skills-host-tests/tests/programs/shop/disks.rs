//! A locked file, a full disk and a read-only file system. The last two are mounted in a namespace
//! that only the server is in.

use super::*;
use crate::mcp::until;

const OWN_MOUNTS: [&str; 4] = ["unshare", "--map-root-user", "--mount", "sh"];
const READ_ONLY: &str = r#"mount --bind -o ro state state && exec "$0" "$@""#;
const SMALL: &str = r#"mount -t tmpfs -o size=4m tmpfs state && exec "$0" "$@""#;

fn mounted(shop: &Shop, script: &str, arguments: &[&str]) -> Command {
    shop.command_under(&[&OWN_MOUNTS[..], &["-c", script]].concat(), arguments)
}

fn only_keyed_writes_are_refused(shop: &Shop, site: &Site) {
    let call = |skill, order, is_keyed| call(&client(), site, (skill, order), is_keyed);
    for skill in ["order_pay", "order_place"] {
        assert_eq!(call(skill, 1, true), Err("UNAVAILABLE".into()));
    }
    assert!(call("order_pay", 2, false).is_ok());
    assert!(call("address_check", 3, true).is_ok());
    assert!(call("order_place", 4, false).is_ok());
    assert_eq!(call("order_place", 5, false), Err("FAILED".into()));
    let counts = [1, 2, 4, 5].map(|order| shop.effects().get(&order).map_or(0, Vec::len));
    assert_eq!(counts, [0, 1, 3, 4]);
}

/// The key that was refused works, and the rows of the meantime arrive.
fn recovers(shop: &Shop, site: &Site, journal: impl Fn(&[&str]) -> Command) {
    let pay = || call(&client(), site, ("order_pay", 1), true).unwrap();
    assert_eq!(pay(), pay());
    assert_eq!(shop.effects()[&1].len(), 1);
    let list = |arguments: &[&str]| feed(&mut journal(arguments), b"").json();
    until(|| list(&["journal", "--json", "--skill", "card_refund"])[0]["outcome"] == "ok");
    assert_eq!(list(&["journal", "--json", "--in-doubt"]), json!([]));
}

#[test]
fn a_locked_file() {
    let shop = Shop::new(None);
    let (_server, site) = http::start(&mut shop.command(&["serve"]));
    let lock = rusqlite::Connection::open(shop.path("state/journal.sqlite3")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    only_keyed_writes_are_refused(&shop, &site);
    drop(lock);
    recovers(&shop, &site, |arguments| shop.command(arguments));
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk() {
    let shop = Shop::new(None);
    let (server, site) = http::start(&mut mounted(&shop, SMALL, &["serve"]));
    let id = server.0.id().to_string();
    let inside = ["nsenter", "--target", &id, "--user", "--mount", "--preserve-credentials"];
    assert!(call(&client(), &site, ("order_pay", 9), true).is_ok());
    let list = || feed(&mut shop.command_under(&inside, &["journal", "--json"]), b"").json();
    until(|| list()[0]["skill"] == "order_pay");

    // The server frees some room whenever it empties a write-ahead log, so the disk is kept full.
    let filler = format!("/proc/{id}/root{}", shop.path("state/filler").display());
    let mut file = std::fs::File::create(&filler).unwrap();
    let mut fill = move || std::io::copy(&mut std::io::repeat(1), &mut file).unwrap_err();
    fill();
    std::thread::scope(|scope| {
        let checks = scope.spawn(|| {
            only_keyed_writes_are_refused(&shop, &site);
            assert_eq!(list()[0]["skill"], "order_pay");
        });
        while !checks.is_finished() {
            fill();
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    });
    drop(fill);
    std::fs::remove_file(filler).unwrap();
    recovers(&shop, &site, |arguments| shop.command_under(&inside, arguments));
}

#[test]
#[ignore = "needs user namespaces"]
fn a_disk_that_is_full_from_the_start() {
    let shop = Shop::new(None);
    assert_eq!(feed(&mut shop.command(&["call", "order_pay", "order=9"]), b"").status, 0);
    std::fs::rename(shop.path("state"), shop.path("earlier")).unwrap();
    std::fs::create_dir(shop.path("state")).unwrap();
    let full = SMALL
        .replace("&&", "&& cp earlier/journal.sqlite3 state && ! cat /dev/zero >state/filler &&");
    let (_server, site) = http::start(&mut mounted(&shop, &full, &["serve"]));
    only_keyed_writes_are_refused(&shop, &site);
    let rows = feed(&mut mounted(&shop, &full, &["journal", "--json"]), b"").json();
    assert_eq!(rows[0]["skill"], "order_pay");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_read_only_file_system() {
    let shop = Shop::new(None);
    let rows = || {
        let run = feed(&mut mounted(&shop, READ_ONLY, &["journal", "--json"]), b"");
        run.json().as_array().unwrap().len()
    };
    assert_eq!(feed(&mut shop.command(&["call", "order_pay", "order=8"]), b"").status, 0);
    assert_eq!(rows(), 1);
    // A server that is killed leaves its row in the write-ahead log.
    let (server, site) = http::start(&mut shop.command(&["serve"]));
    assert!(call(&client(), &site, ("order_pay", 9), false).is_ok());
    until(|| rows() == 2);
    drop(server);
    assert_eq!(rows(), 2);

    let (_server, site) = http::start(&mut mounted(&shop, READ_ONLY, &["serve"]));
    only_keyed_writes_are_refused(&shop, &site);
}

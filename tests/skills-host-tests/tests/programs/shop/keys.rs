//! Each keyed write is sent three times at once, through two servers.

use std::sync::Barrier;

use super::*;

const AT_ONCE: u32 = 8;

fn each_key_has_one_effect(shop: &Shop, serve: &[&str]) {
    let servers = [(); 2].map(|()| http::start(&mut shop.command(serve)));
    let (orders, barriers) = (1000 * scale(), [(); AT_ONCE as usize].map(|()| Barrier::new(3)));
    let send = |lane: u32, copy: u32| {
        let (client, orders) = (client(), (lane..orders).step_by(AT_ONCE as usize));
        let pay = |order| {
            barriers[lane as usize].wait();
            call(&client, &servers[(order + copy) as usize % 2].1, ("order_pay", order), true)
        };
        orders.map(pay).collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let lane = |lane| [0, 1, 2].map(|copy| scope.spawn(move || send(lane, copy)));
        for lane in (0..AT_ONCE).map(lane).collect::<Vec<_>>() {
            let [first, second, third] = lane.map(|thread| thread.join().unwrap());
            for ((first, second), third) in first.iter().zip(&second).zip(&third) {
                assert!(
                    first.is_ok() && first == second && first == third,
                    "{first:?} {second:?} {third:?}"
                );
            }
        }
    });
    let effects = shop.effects();
    let count = effects.values().map(Vec::len).sum::<usize>();
    println!("{} calls, {} keys, {count} effects", 3 * orders, effects.len());
    assert_eq!([effects.len(), count], [orders as usize; 2]);
    assert_eq!(shop.in_doubt(), [Value::Null; 0]);
}

#[test]
fn on_one_machine() {
    each_key_has_one_effect(&Shop::new(None), &["serve"]);
}

#[test]
#[ignore = "needs nats-server"]
fn through_the_gateways_of_a_fleet() {
    let shop = Shop::new(Some(Cluster::start()));
    let _worker = http::start(&mut shop.command(&["serve", "--nats"]));
    each_key_has_one_effect(&shop, &["serve", "--remote"]);
}

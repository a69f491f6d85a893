//! Small damage to a sound text.

use serde_json::Value;

use crate::{Rng, pick, value};

/// What means something to one parser or another, with `¦` between them.
const PIECES: &str = "\"¦'¦\\¦\\u¦\\ud800¦{¦}¦[¦]¦,¦;¦:¦: ¦- ¦? ¦#¦ #¦&a ¦*a¦<<: ¦!¦|¦>¦<¦=¦@¦%¦/¦.¦-¦\n¦\r¦\r\n¦\t¦ ¦\
    \n---\n¦\0¦\u{a0}¦\u{85}¦\u{feff}¦\u{2028}¦ß¦İ¦发¦😀¦０¦null¦true¦0¦-0¦1e999¦1.10¦1,5¦\
    18446744073709551616¦99999999999999999999999999999999999999999";

/// The text with one to three edits to its bytes.
pub fn damage(rng: &mut Rng, text: impl AsRef<[u8]>) -> Vec<u8> {
    let (mut bytes, pieces) = (text.as_ref().to_vec(), Vec::from_iter(PIECES.split('¦')));
    for _ in 0..pick(rng, &[1, 1, 2, 3]) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + pick(rng, &[1, 1, 2, 5, 40]));
        let (replaced, new) = match rng.u8(..12) {
            0 => (start..bytes.len(), Vec::new()),
            1 => (start..end, vec![rng.u8(..)]),
            2 | 3 => (start..end, Vec::new()),
            4 => (start..start, bytes[start..end].repeat(pick(rng, &[1, 1, 200]))),
            5..8 => (start..end, pick(rng, &pieces).into()),
            _ => (start..start, pick(rng, &pieces).into()),
        };
        bytes.splice(replaced, new);
    }
    bytes
}

/// The value's text, with damage to its bytes, or with one part removed or replaced.
pub fn damage_json(rng: &mut Rng, sound: &Value) -> Vec<u8> {
    if rng.bool() {
        return damage(rng, sound.to_string());
    }
    let mut damaged = sound.clone();
    replace_part(rng, &mut damaged);
    damaged.to_string().into_bytes()
}

fn replace_part(rng: &mut Rng, whole: &mut Value) {
    match whole {
        Value::Array(items) if !items.is_empty() && rng.u8(..6) > 0 => {
            let index = rng.usize(..items.len());
            replace_part(rng, &mut items[index]);
        }
        Value::Object(members) if !members.is_empty() && rng.u8(..12) > 0 => {
            let key = pick(rng, &Vec::from_iter(members.keys().cloned()));
            match rng.u8(..6) {
                0 => drop(members.remove(&key)),
                _ => replace_part(rng, &mut members[&key]),
            }
        }
        _ => *whole = value(rng, 1),
    }
}

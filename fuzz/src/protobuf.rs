//! Mutations of a protobuf message that keep its lengths right, so that it still decodes.

use libfuzzer_sys::fuzzer_mutate;
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const EDGES: [i64; 10] =
    [-3, 64, 127, 4096, 1 << 14, 1 << 31, 1 << 32, 1 << 62, i64::MAX, i64::MIN];
const MOST_LEVELS: usize = 10;

#[derive(Clone)]
struct Field {
    tag: u32,
    wire: WireType,
    /// The value's bytes, without their length.
    value: Vec<u8>,
}

/// `message` with one field changed, dropped or doubled. One of `words` may become another.
pub fn mutate(message: &[u8], words: &[&str], seed: u32) -> Vec<u8> {
    change(message, words, MOST_LEVELS, &mut Xoshiro256PlusPlus::seed_from_u64(seed.into()))
}

fn change(bytes: &[u8], words: &[&str], levels: usize, random: &mut Xoshiro256PlusPlus) -> Vec<u8> {
    if words.iter().any(|word| word.as_bytes() == bytes) {
        return words.choose(random).unwrap().as_bytes().to_vec();
    }
    let Some(mut fields) = decode(bytes).filter(|fields| !fields.is_empty() && levels > 0) else {
        let mut room = [bytes, &[0; 16]].concat();
        let size = fuzzer_mutate(&mut room, bytes.len(), bytes.len() + 16);
        return room[..size].to_vec();
    };
    let positions = Vec::from_iter(0..fields.len());
    let &at = positions.choose_weighted(random, |&at| fields[at].value.len().isqrt() + 1).unwrap();
    let Field { wire, value, .. } = &mut fields[at];
    match (random.random_range(0..16), *wire) {
        (0, _) => drop(fields.remove(at)),
        (1, _) => fields.insert(at, fields[at].clone()),
        (choice, WireType::Varint) => {
            let edge = *EDGES.choose(random).unwrap();
            value.clear();
            encode_varint(if choice < 5 { edge } else { random.random_range(-2..9) } as u64, value);
        }
        (_, WireType::LengthDelimited) => *value = change(value, words, levels - 1, random),
        _ => random.fill(&mut value[..]),
    }
    encode(&fields)
}

fn decode(mut bytes: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let (tag, wire) = decode_key(&mut bytes).ok()?;
        let length = match wire {
            WireType::Varint => bytes.iter().position(|&byte| byte < 0x80)? + 1,
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::LengthDelimited => decode_varint(&mut bytes).ok()? as usize,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        fields.push(Field { tag, wire, value: bytes.split_off(..length)?.to_vec() });
    }
    Some(fields)
}

fn encode(fields: &[Field]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Field { tag, wire, value } in fields {
        encode_key(*tag, *wire, &mut bytes);
        if *wire == WireType::LengthDelimited {
            encode_varint(value.len() as u64, &mut bytes);
        }
        bytes.extend(value);
    }
    bytes
}

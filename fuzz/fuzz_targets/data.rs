//! Data sets. The first byte picks the format, and `<next>` parts its two files.
#![no_main]

use libfuzzer_sys::fuzz_target;
use taut_fuzz::{accepted, file, scratch};
use taut_io::data::{DataFiles, Hints, Split};

const DIVIDER: &[u8] = b"<next>";

/// The folder and the files of each format. The digits `0` to `7` pick them in this order.
const FORMATS: [(&str, &[&str]); 8] = [
    ("table", &["points.csv"]),
    ("named", &["points.csv"]),
    ("idx", &["images-idx3-ubyte", "labels-idx1-ubyte"]),
    ("cifar", &["batch_1.bin", "batch_2.bin"]),
    ("npy", &["x.npy", "y.npy"]),
    ("npz", &["set.npz"]),
    ("png", &["cat/1.png", "dog/1.png"]),
    ("jpeg", &["0/1.jpg", "1/1.jpg"]),
];

fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let (folder, names) = FORMATS[usize::from(choice) % FORMATS.len()];
    let parts = match bytes.windows(DIVIDER.len()).position(|window| window == DIVIDER) {
        Some(at) => [&bytes[..at], &bytes[at + DIVIDER.len()..]],
        None => [bytes; 2],
    };
    for (name, part) in names.iter().zip(parts) {
        file(&format!("{folder}/{name}"), part);
    }
    let hints = Hints { label_column: (folder == "named").then(|| "2".into()), ..Hints::default() };
    let files = DataFiles::find(&scratch().join(folder));
    if let Some(mut set) = accepted(files.and_then(|files| files.read(Split::Train, &hints))) {
        assert_eq!(set.values().len(), set.len() * set.sample_size());
        assert!(set.values().iter().all(|value| value.is_finite()));
        set.set_channels_last(true);
        accepted(set.normalise(&[0.5], &[2.0]));
    }
});

use std::fs::{self, File};
use std::io::Write;

use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use super::*;

fn folder(files: &[(&str, Vec<u8>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn read(folder: &TempDir, split: Split) -> Result<DataSet, String> {
    let files = DataFiles::find(folder.path());
    files.and_then(|it| it.read(split, &Hints::default())).map_err(|error| error.to_string())
}

fn table(text: &str) -> Result<DataSet, String> {
    read(&folder(&[("points.csv", text.into())]), Split::Train)
}

fn idx(shape: &[u32], data: &[u8]) -> Vec<u8> {
    let sizes: Vec<u8> = shape.iter().flat_map(|size| size.to_be_bytes()).collect();
    [&[0, 0, 8, shape.len() as u8], &sizes[..], data].concat()
}

fn npy(kind: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn png(pixels: &[[u8; 3]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_png(pixels, pixels.len(), &mut bytes).unwrap();
    bytes
}

#[test]
fn idx_files_pair_up_by_split() {
    let files = folder(&[
        ("train-images-idx3-ubyte", idx(&[2, 1, 2], &[0, 255, 51, 0])),
        ("train-labels-idx1-ubyte", idx(&[2], &[1, 0])),
        ("t10k-images.idx3-ubyte", idx(&[1, 1, 2], &[255, 255])),
        ("t10k-labels.idx1-ubyte", idx(&[1], &[7])),
    ]);
    let train = read(&files, Split::Train).unwrap();
    assert_eq!((train.shape(), train.values()), (&[1, 1, 2][..], &[0.0, 1.0, 0.2, 0.0][..]));
    assert_eq!(read(&files, Split::Test).unwrap().labels(), [7]);
}

#[test]
fn cifar_batches_add_up() {
    let record = |label| [vec![label], vec![255; 1024], vec![0; 2048]].concat();
    let files = folder(&[
        ("unpacked/data_batch_1.bin", record(3)),
        ("unpacked/data_batch_2.bin", record(4)),
        ("unpacked/test_batch.bin", record(5)),
    ]);
    let mut train = read(&files, Split::Train).unwrap();
    assert_eq!((train.labels(), &train.sample(1)[1023..1025]), (&[3, 4][..], &[1.0, 0.0][..]));
    train.fit(&[1, 32, 32, 3], 10).unwrap();
    assert_eq!(train.sample(0)[..4], [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(train.normalise(&[1.0, 2.0, 3.0], &[1.0]).unwrap().mean[..4], [1.0, 2.0, 3.0, 1.0]);
}

#[test]
fn numpy_arrays_in_either_order_and_in_archives() {
    let samples = npy("|i1", "True", "2, 3", &[1, 4, 2, 5, 3, 6]);
    let one_hot = npy("|u1", "False", "2, 2", &[0, 1, 1, 0]);
    let expected = DataSet::new(vec![3], vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], vec![1, 0]);
    let loose = folder(&[("trainX.npy", samples.clone()), ("trainY.npy", one_hot.clone())]);
    assert_eq!(read(&loose, Split::Train).unwrap(), expected);

    let packed = folder(&[]);
    let mut archive = zip::ZipWriter::new(File::create(packed.path().join("set.npz")).unwrap());
    for (name, bytes) in [("arr_0.npy", samples), ("arr_1.npy", one_hot)] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap();
    assert_eq!(read(&packed, Split::Test).unwrap(), expected);
}

#[test]
fn classes_of_pictures_are_numbered_alike_in_both_splits() {
    let pixels = png(&[[255, 0, 0], [0, 0, 255]]);
    let names = ["train/cat/1.png", "train/cat/2.PNG", "train/dog/1.png", "val/dog/1.png"];
    let files = folder(&names.map(|name| (name, pixels.clone())));
    assert_eq!(read(&files, Split::Train).unwrap().labels(), [0, 1, 0]);
    let test = read(&files, Split::Test).unwrap();
    assert_eq!((test.labels(), test.values()), (&[1][..], &[1.0, 0.0, 0.0, 0.0, 0.0, 1.0][..]));
}

#[test]
fn tables_as_people_save_them() {
    let expected = DataSet::new(vec![2], vec![0.5, -1.0, 2.0, 0.25], vec![1, 0]);
    for text in [
        "1,0.5,-1\n0,2,0.25\n",
        "0.5 -1 1.0e+00\n2 0.25 0.0e+00",
        "\u{feff}a,Label,b\r\n0.5,1,-1\r\n\r\n,,\r\n2,0,0.25\r\n",
        "Points of 2020;;\na;b;class\n0,5;-1;1\n2;0,25;0\n",
        "# A comment\n1,,0.5,-1\n0,,2,0.25\n",
        ",0,1,label\n0,0.5,-1,1\n1,2,0.25,0\n",
        "id\ta\tb\ty\t\nfirst\t0.5\t-1\t1\t\nsecond\t2\t0.25\t0\t\n",
    ] {
        assert_eq!(table(text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn faults_are_named() {
    let of = |files: &[(&str, Vec<u8>)]| read(&folder(files), Split::Train);
    let images = ("images-idx3-ubyte", idx(&[2, 1, 1], &[0, 0]));
    for (result, phrase) in [
        (table("1,0.5,2\n0,0.5,3\n"), "both the first and the last"),
        (table("label,a\n1,0.5\n\n0,x\n"), "line 4: \"x\" in column 2"),
        (table("1,NA,0.5\n0,0.5,0.5\n"), "line 1: \"NA\""),
        (table("label,a\n1,0.5\n0,1,2\n"), "line 3: the row has 3 cells"),
        (table("a,b,label\n#N/A,0.5,1\n"), "line 2: \"#N/A\" in column 1"),
        (table(",0.5,1\n0.5,0.5,0\n"), "line 1: the cell in column 1 is empty"),
        (table("a,b,species\n1.5,2.5,iris\n"), "line 2: \"iris\" in column 3"),
        (table("label;a\n1;0,5\n0;12.000\n"), "line 3: \"12.000\" has a point and \"0,5\""),
        (table("label,a\n-1,0.5\n"), "sample 0 has the label -1"),
        (of(std::slice::from_ref(&images)), "has no partner"),
        (of(&[images, ("labels-idx1-ubyte", idx(&[1], &[0]))]), "2 samples, but the labels"),
        (of(&[("batch.bin", vec![0; 100])]), "100 bytes"),
        (of(&[("a.csv", vec![]), ("b.csv", vec![])]), "a.csv and b.csv"),
        (of(&[("a/1.png", png(&[[0; 3]])), ("b/1.png", png(&[[0; 3]; 2]))]), "[1, 2], but [1, 1]"),
        (of(&[]), "no IDX"),
    ] {
        let message = result.unwrap_err();
        assert!(message.contains(phrase), "no `{phrase}` in: {message}");
    }
    let mut set = DataSet::new(vec![2], vec![0.0; 2], vec![3]);
    assert!(matches!(set.fit(&[1, 3], 4), Err(Mismatch::Shape { .. })));
    assert!(matches!(set.fit(&[1, 2], 3), Err(Mismatch::Label { label: 3, .. })));
}

#[test]
fn numpy_types_in_either_byte_order() {
    let labels = ("y.npy", npy("|b1", "False", "1L,", &[1]));
    for (kind, data) in [
        (">i2", &(-2i16).to_be_bytes()[..]),
        ("<i8", &(-2i64).to_le_bytes()),
        ("<f4", &(-2f32).to_le_bytes()),
        (">f8", &(-2f64).to_be_bytes()),
    ] {
        let files = folder(&[("x.npy", npy(kind, "False", "1, 1", data)), labels.clone()]);
        assert_eq!(read(&files, Split::Train), Ok(DataSet::new(vec![1], vec![-2.0], vec![1])));
    }
}

#[test]
fn headers_cannot_ask_for_any_amount() {
    let of = |files: &[(&str, Vec<u8>)]| read(&folder(files), Split::Train);
    let array = |bytes| of(&[("x.npy", bytes), ("y.npy", vec![])]);
    let shaped = |shape: &str| array(npy("|u1", "False", shape, &[0]));
    let picture = |bytes: Vec<u8>| of(&[("a/1", bytes.clone()), ("b/1", bytes)]);
    let mut wide = Vec::new();
    ::png::Encoder::new(&mut wide, 40_000, 40_000).write_header().unwrap();
    let jpeg =
        b"\xff\xd8\xff\xc0\0\x0b\x08\x40\0\x40\0\x01\x01\x11\0\xff\xda\0\x08\x01\x01\0\0\x3f\0";
    for (result, phrase) in [
        (array(b"\x93NUMPY\x02\0\xff\xff\xff\xff".into()), "limit of 10000 bytes"),
        (shaped(&"(".repeat(9_000)), "no plain type, order and shape"),
        (shaped("4294967296, 4294967296"), "limit of 2147483648 numbers"),
        (shaped(&"1,".repeat(33)), "limit of 32 axes"),
        (shaped("2147483648,"), "1 bytes of data, but its shape needs 2147483648"),
        (array(npy("|O", "False", "1,", &[0])), "its type is \"|O\""),
        (picture(wide), "40000 by 40000 pixels exceed"),
        (picture(jpeg.into()), "16384 by 16384 pixels exceed"),
        (table(&"a,b\n".repeat(10_001)), "line 2: none of the first 10000 rows"),
    ] {
        let message = result.unwrap_err();
        assert!(message.contains(phrase), "no `{phrase}` in: {message}");
    }
}

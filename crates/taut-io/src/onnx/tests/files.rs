//! Models on disk: names, compression and external data.

use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{FLOAT32, Model, proto};
use crate::{Normalisation, read_network};

/// Saves `bytes` and reads them as a network; gives its output for 1, or the error's message.
fn read_back(path: &Path, bytes: &[u8]) -> Result<Vec<f64>, String> {
    fs::write(path, bytes).unwrap();
    let graph = read_network(path, Normalisation::Skip).map_err(|error| error.to_string())?;
    Ok(graph.evaluate(&[1.0]))
}

#[test]
fn the_name_picks_the_format_and_the_contents_the_compression() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str, bytes: &[u8]| read_back(&folder.path().join(name), bytes);
    let plain = Model::new(&[1]).node("y = Neg x").encode();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&plain).unwrap();
    let packed = encoder.finish().unwrap();
    for (name, bytes) in [("a.onnx", &plain), ("b.ONNX.Gz", &packed), ("c.onnx", &packed)] {
        assert_eq!(read(name, bytes), Ok(vec![-1.0]));
    }
    assert!(read("d.pt", &plain).unwrap_err().contains("d.pt: the name of a network must end"));
    assert!(read("e.onnx", &[]).unwrap_err().contains("e.onnx: truncated, or not an ONNX model"));
    assert!(read("f.onnx.gz", &packed[..packed.len() - 3]).unwrap_err().contains("gzip"));
    let applied = read_network(&folder.path().join("a.onnx"), Normalisation::Apply);
    assert!(applied.unwrap_err().to_string().contains("only NNet"));
}

#[test]
fn external_data_is_read_from_the_folder_of_the_model_alone() {
    let outer = tempfile::tempdir().unwrap();
    let inner = outer.path().join("model");
    fs::create_dir(&inner).unwrap();
    // The first weight begins as a gzip stream does.
    let weights = [[0x1f, 0x8b, 0, 0], 5f32.to_le_bytes(), 7f32.to_le_bytes()];
    for folder in [outer.path(), &inner] {
        fs::write(folder.join("weights.bin"), weights.as_flattened()).unwrap();
    }
    let read = |location: &str, offset: &str| {
        let entries = [("location", location), ("offset", offset), ("length", "4")];
        let entry =
            |(key, value): (&str, &str)| proto::Entry { key: key.into(), value: value.into() };
        let tensor = proto::Tensor {
            element_type: FLOAT32,
            is_external: true,
            external_data: entries.map(entry).into(),
            ..Default::default()
        };
        let model = Model::new(&[1]).stored("w", &[1], tensor).node("y = Mul x w");
        read_back(&inner.join("model.onnx"), &model.encode())
    };
    assert_eq!(read("weights.bin", "4"), Ok(vec![5.0]));
    assert!(read("weights.bin", "9").unwrap_err().contains("too short"));
    assert!(read("absent.bin", "0").unwrap_err().contains("absent.bin"));
    let absolute = outer.path().join("weights.bin");
    let mut refused = vec!["../weights.bin", "../absent.bin", absolute.to_str().unwrap(), "."];
    #[cfg(unix)]
    {
        let link = |target, name| std::os::unix::fs::symlink(target, inner.join(name)).unwrap();
        link("weights.bin", "near");
        assert_eq!(read("./near", "8"), Ok(vec![7.0]));
        link("../weights.bin", "far");
        link("..", "up");
        link("/dev/null", "device");
        let made = std::process::Command::new("mkfifo").arg(inner.join("pipe")).status();
        assert!(made.unwrap().success());
        refused.extend(["far", "up/weights.bin", "device", "pipe"]);
    }
    for outside in refused {
        assert!(read(outside, "4").unwrap_err().contains("no file in the model's folder"));
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hole.onnx");
    fs::File::create(&path).unwrap().set_len((2 << 30) + 1).unwrap();
    let error = read_network(&path, Normalisation::Skip).unwrap_err();
    assert!(error.to_string().ends_with("exceed the limit of 2 GiB"), "{error}");
}

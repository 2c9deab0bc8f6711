//! PNG and JPEG pictures.

use std::io::{self, Cursor, Write};
use std::path::Path;

use png::{BitDepth, ColorType, Transformations};
use rayon::prelude::*;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;

use super::array::{Array, count};
use super::error::{DataProblem, Result, damaged};
use super::find::entries;
use crate::limits::MOST_PIXELS;

/// What file managers leave beside pictures, and the lists of boxes in Tiny ImageNet.
const NO_PICTURES: [&str; 3] = ["db", "ini", "txt"];

/// A picture without its alpha channel, stored pixel by pixel.
struct Picture {
    size: [usize; 2],
    is_grey: bool,
    rgb: Vec<[u8; 3]>,
}

/// The pictures in `folder`, which has a subfolder for some of `classes`. They take turns by
/// class, so that the first few are a fair sample.
pub(super) fn read(folder: &Path, classes: &[String]) -> Result<(Array, Array)> {
    let mut files = Vec::new();
    // Classes that are all numbers are their own labels.
    let numbers: Option<Vec<u16>> = classes.iter().map(|name| name.parse().ok()).collect();
    for (label, class) in classes.iter().enumerate().filter(|it| folder.join(it.1).is_dir()) {
        let mut paths = Vec::new();
        for path in entries(&folder.join(class))? {
            paths.extend(if path.is_dir() { entries(&path)? } else { vec![path] });
        }
        paths.retain(|path| {
            !NO_PICTURES.iter().any(|it| path.extension().is_some_and(|end| end == *it))
        });
        let label = numbers.as_ref().map_or(label as f32, |numbers| numbers[label].into());
        files.extend(paths.into_iter().enumerate().map(|(turn, path)| (turn, label, path)));
    }
    files.sort_by_key(|file| file.0);

    let load = |path: &Path, expected: Option<[usize; 2]>| {
        let checked = decode(path).and_then(|picture| match expected {
            Some(expected) if expected != picture.size => {
                Err(DataProblem::Shape { found: picture.size.into(), expected: expected.into() })
            }
            _ => Ok(picture),
        });
        let name = path.strip_prefix(folder).unwrap_or(path).display().to_string();
        checked.map_err(|problem| DataProblem::Image { name, problem: Box::new(problem) })
    };
    let size = load(&files.first().ok_or(DataProblem::Empty)?.2, None)?.size;
    count(&[files.len(), 3, size[0], size[1]])?;
    let pictures: Vec<Picture> =
        files.par_iter().map(|file| load(&file.2, Some(size))).collect::<Result<_>>()?;

    let channels = if pictures.iter().all(|picture| picture.is_grey) { 1 } else { 3 };
    let planes = pictures.iter().flat_map(|picture| {
        (0..channels).flat_map(|channel| picture.rgb.iter().map(move |pixel| pixel[channel]))
    });
    let samples = Array::of_bytes(vec![files.len(), channels, size[0], size[1]], planes);
    Ok((samples, Array::new(vec![files.len()], files.iter().map(|file| file.1).collect())))
}

/// A header of a few bytes says how much memory the decoder takes.
fn check_size(width: usize, height: usize) -> Result<()> {
    match width.saturating_mul(height) {
        0..=MOST_PIXELS => Ok(()),
        _ => Err(DataProblem::TooManyPixels(width, height)),
    }
}

fn decode(path: &Path) -> Result<Picture> {
    let bytes = crate::source::read(path).map_err(Box::new)?;
    let (size, is_grey, data) = if bytes.starts_with(b"\x89PNG") {
        let mut decoder = png::Decoder::new(Cursor::new(&bytes[..]));
        decoder.set_transformations(Transformations::normalize_to_color8());
        let header = decoder.read_header_info().map_err(damaged("a PNG picture"))?;
        check_size(header.width as usize, header.height as usize)?;
        let mut reader = decoder.read_info().map_err(damaged("a PNG picture"))?;
        let mut data = vec![0; count(&[reader.output_buffer_size().unwrap_or(usize::MAX)])?];
        let frame = reader.next_frame(&mut data).map_err(damaged("a PNG picture"))?;
        data.truncate(frame.buffer_size());
        ([frame.height as usize, frame.width as usize], frame.color_type.samples() < 3, data)
    } else {
        let mut decoder = JpegDecoder::new(ZCursor::new(&bytes[..]));
        decoder.decode_headers().map_err(damaged("a PNG or JPEG picture"))?;
        let info = decoder.info().expect("the headers have been decoded");
        check_size(info.width.into(), info.height.into())?;
        let data = decoder.decode().map_err(damaged("a JPEG picture"))?;
        ([info.height.into(), info.width.into()], info.components == 1, data)
    };
    let step = data.len().checked_div(size[0] * size[1]).filter(|&step| step > 0);
    let step = step.ok_or(DataProblem::Empty)?;
    let rgb = |pixel: &[u8]| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
    Ok(Picture { size, is_grey, rgb: data.chunks(step).map(rgb).collect() })
}

/// Writes a PNG file of `pixels`, row by row and `width` to a row.
pub fn write_png(pixels: &[[u8; 3]], width: usize, out: impl Write) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, width as u32, (pixels.len() / width) as u32);
    encoder.set_color(ColorType::Rgb);
    encoder.set_depth(BitDepth::Eight);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}

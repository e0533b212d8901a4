//! Compares a picture with its baseline.

use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};

use crate::VIEWPORTS;
use crate::page::MAX_HEIGHT;

/// Smoothed edges vary by this much in a channel from one run to the next.
const NOISE: u8 = 8;
const MARK: [u8; 3] = [255, 0, 64];

#[derive(Debug, thiserror::Error)]
pub enum PictureError {
    #[error("{0}")]
    Decode(#[from] png::DecodingError),
    #[error("{0}")]
    Encode(#[from] png::EncodingError),
    #[error("it is larger than any screenshot")]
    TooLarge,
}

#[derive(Debug)]
pub struct Difference {
    /// Of the area that either covers.
    pub percent: f64,
    /// A PNG of the new picture, faded, with each pixel that differs in red.
    pub picture: Vec<u8>,
}

struct Picture {
    width: u32,
    height: u32,
    channels: usize,
    data: Vec<u8>,
}

impl Picture {
    fn decode(bytes: &[u8]) -> Result<Self, PictureError> {
        let mut decoder = Decoder::new(bytes);
        decoder.set_transformations(Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        if width > VIEWPORTS[0].0 || height > MAX_HEIGHT {
            return Err(PictureError::TooLarge);
        }
        let mut data = vec![0; reader.output_buffer_size()];
        let channels = reader.next_frame(&mut data)?.color_type.samples();
        Ok(Self { width, height, channels, data })
    }

    fn at(&self, x: u32, y: u32) -> Option<[u8; 3]> {
        if x >= self.width || y >= self.height {
            return None;
        }
        let start = (y * self.width + x) as usize * self.channels;
        match *self.data.get(start..start + self.channels)? {
            [red, green, blue, ..] => Some([red, green, blue]),
            [grey, ..] => Some([grey; 3]),
            [] => None,
        }
    }
}

/// Nothing if they look the same.
pub fn compare(baseline: &[u8], new: &[u8]) -> Result<Option<Difference>, PictureError> {
    if baseline == new {
        return Ok(None);
    }
    let (baseline, new) = (Picture::decode(baseline)?, Picture::decode(new)?);
    let (width, height) = (baseline.width.max(new.width), baseline.height.max(new.height));
    let (mut marked, mut differing) = (Vec::with_capacity((width * height * 3) as usize), 0u32);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        match baseline.at(x, y).zip(new.at(x, y)) {
            Some((old, new)) if (0..3).all(|at| old[at].abs_diff(new[at]) <= NOISE) => {
                marked.extend(new.map(|channel| 192 + channel / 4));
            }
            _ => {
                marked.extend(MARK);
                differing += 1;
            }
        }
    }
    if differing == 0 {
        return Ok(None);
    }
    let percent = f64::from(differing) * 100.0 / f64::from(width * height);
    Ok(Some(Difference { percent, picture: encode(width, height, &marked)? }))
}

fn encode(width: u32, height: u32, data: &[u8]) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, width, height);
    encoder.set_color(ColorType::Rgb);
    encoder.set_depth(BitDepth::Eight);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(data)?;
    writer.finish()?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_no_difference_and_a_longer_page_is() {
        let picture = |greys: &[u8]| {
            let data: Vec<u8> = greys.iter().flat_map(|&grey| [grey; 3]).collect();
            encode(2, greys.len() as u32 / 2, &data).unwrap()
        };
        let percent = |new: &[u8]| {
            compare(&picture(&[0, 0, 0, 0]), &picture(new)).unwrap().map(|it| it.percent)
        };
        assert_eq!(percent(&[0, 8, 0, 0]), None);
        assert_eq!(percent(&[0, 9, 0, 0]), Some(25.0));
        assert_eq!(percent(&[0; 8]), Some(50.0));
        assert!(compare(b"not a picture", &picture(&[0, 0])).is_err());
    }
}

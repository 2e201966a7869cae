//! Work for the CPU: a Julia set whose shape and colours come from a name.

use std::f64::consts::TAU;
use std::hash::{DefaultHasher, Hash, Hasher};

const SIDE: u32 = 128;
const MAX_STEPS: u32 = 250;

/// The avatar as a PNG file.
pub fn draw(name: &str) -> Result<Vec<u8>, png::EncodingError> {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let [shape, hue, ..] = hasher.finish().to_le_bytes().map(|byte| f64::from(byte) / 256.0 * TAU);
    // The edge of the Mandelbrot set's main cardioid gives intricate sets, and none is empty.
    let edge = |wave: fn(f64) -> f64| 1.02 * (wave(shape) / 2.0 - wave(2.0 * shape) / 4.0);
    let constant = (edge(f64::cos), edge(f64::sin));

    let coordinate = |pixel| (f64::from(pixel) / f64::from(SIDE) - 0.5) * 2.8;
    let points = (0..SIDE * SIDE).map(|index| (coordinate(index % SIDE), coordinate(index / SIDE)));
    let pixels: Vec<u8> = points.flat_map(|point| colour(steps_to_escape(point, constant), hue)).collect();

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}

fn steps_to_escape((mut x, mut y): (f64, f64), (real, imaginary): (f64, f64)) -> u32 {
    let mut steps = 0;
    while steps < MAX_STEPS && x * x + y * y < 4.0 {
        (x, y) = (x * x - y * y + real, 2.0 * x * y + imaginary);
        steps += 1;
    }
    steps
}

fn colour(steps: u32, hue: f64) -> [u8; 3] {
    let depth = f64::from(steps).ln_1p() / f64::from(MAX_STEPS).ln_1p();
    [0.0, 1.0, 2.0]
        .map(|channel| (depth.powf(1.3) * (175.0 + 80.0 * (hue + 3.0 * depth + channel * TAU / 3.0).cos())) as u8)
}

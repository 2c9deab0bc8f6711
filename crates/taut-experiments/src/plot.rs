//! Line charts as small SVG files.

use std::path::Path;

use plotters::prelude::*;

use crate::error::{Error, Result, save};

const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 0, 0),
    RGBColor(0, 114, 178),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
];

/// Some named lines over two axes.
pub struct Chart<'a> {
    pub title: &'a str,
    pub axes: [&'a str; 2],
    pub lines: Vec<(&'a str, Vec<(f64, f64)>)>,
}

impl Chart<'_> {
    /// Writes the chart. Points that are not finite are left out.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut text = String::new();
        self.draw(&mut text).map_err(Error::at(path))?;
        save(path, text)
    }

    fn draw(
        &self,
        text: &mut String,
    ) -> std::result::Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let is_finite = |point: &(f64, f64)| point.0.is_finite() && point.1.is_finite();
        let span = |pick: fn((f64, f64)) -> f64, margin: f64| {
            let points = self.lines.iter().flat_map(|line| &line.1).copied().filter(is_finite);
            let ends =
                points.map(|it| (pick(it), pick(it))).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            let (least, most) = ends.unwrap_or_default();
            let margin = margin * (most - least) + 1e-9;
            least - margin..most + margin
        };
        let root = SVGBackend::with_string(text, (720, 320)).into_drawing_area();
        root.fill(&WHITE)?;
        let (left, legend) = root.split_horizontally(490);
        let mut chart = ChartBuilder::on(&left)
            .caption(self.title, ("sans-serif", 18))
            .margin(10)
            .x_label_area_size(40)
            .y_label_area_size(55)
            .build_cartesian_2d(span(|it| it.0, 0.02), span(|it| it.1, 0.05))?;
        (chart.configure_mesh().max_light_lines(0).x_labels(6).y_labels(6))
            .label_style(("sans-serif", 14))
            .x_label_formatter(&|x| format!("{x:.0}"))
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .draw()?;
        for ((row, (name, points)), colour) in (0..).zip(&self.lines).zip(COLOURS.iter().cycle()) {
            let (style, y) = (colour.stroke_width(2), 60 + 22 * row);
            chart.draw_series(LineSeries::new(points.iter().copied().filter(is_finite), style))?;
            legend.draw(&PathElement::new([(0, y + 5), (20, y + 5)], style))?;
            legend.draw(&Text::new(*name, (26, y), ("sans-serif", 15)))?;
        }
        root.present()
    }
}

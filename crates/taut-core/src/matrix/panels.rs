//! The dense panels inside a sparse matrix.
//!
//! All channels of a convolution read the same inputs at one position, and they still do after dead
//! neurons have been dropped. Those rows form a dense panel, which multiplies at the speed of a
//! dense matrix and can be skipped as a whole where a bound does not reach.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::Marks;
use crate::kernel::{self, Strided};

/// Panels pay if they hold this many rows, and this many entries, on average.
const FEWEST_ROWS: usize = 2;
const FEWEST_ENTRIES: usize = 32;

#[derive(Clone, Debug)]
struct Panel {
    rows: Range<usize>,
    columns: Range<usize>,
    first_value: usize,
}

/// A copy of a sparse matrix, grouped into rows that have their entries in the same columns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Panels {
    panels: Vec<Panel>,
    panel_of_row: Vec<u32>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Panels {
    /// Groups rows given as columns and values. `None` if too few are alike.
    pub fn new(rows: &[(&[u32], &[f64])]) -> Option<Self> {
        let (mut groups, mut by_outline) = (Vec::<Vec<u32>>::new(), HashMap::new());
        let mut by_address = HashMap::new();
        for (row, (columns, _)) in rows.iter().enumerate() {
            if let Some(&group) = by_address.get(&columns.as_ptr_range()) {
                let members: &mut Vec<u32> = &mut groups[group];
                members.push(row as u32);
                continue;
            }
            let mut outline = DefaultHasher::new();
            (
                columns.len(),
                columns.first(),
                columns.iter().fold(0, |sum: u32, at| sum.wrapping_add(*at)),
            )
                .hash(&mut outline);
            let group = by_outline.entry(outline.finish()).or_insert(groups.len());
            match groups.get_mut(*group) {
                Some(members) if rows[members[0] as usize].0 == *columns => {
                    members.push(row as u32)
                }
                _ => {
                    *group = groups.len();
                    groups.push(vec![row as u32]);
                }
            }
            by_address.insert(columns.as_ptr_range(), *group);
        }
        let entries: usize = rows.iter().map(|row| row.0.len()).sum();
        if rows.len() < FEWEST_ROWS * groups.len() || entries < FEWEST_ENTRIES * groups.len() {
            return None;
        }
        let mut all = Self { panel_of_row: vec![0; rows.len()], ..Self::default() };
        for members in groups {
            let mut append = |indices: &[u32]| {
                all.indices.extend_from_slice(indices);
                all.indices.len() - indices.len()..all.indices.len()
            };
            let (own, columns) = (append(&members), append(rows[members[0] as usize].0));
            members
                .iter()
                .for_each(|&row| all.panel_of_row[row as usize] = all.panels.len() as u32);
            let mut first_value = all.values.len();
            members.iter().for_each(|&row| all.values.extend_from_slice(rows[row as usize].1));
            // A convolution has the same weights at most positions.
            let (earlier, values) = all.values.split_at(first_value);
            if let Some(same) = all
                .panels
                .iter()
                .rev()
                .take(4)
                .find(|panel| earlier[panel.first_value..].starts_with(values))
            {
                all.values.truncate(std::mem::replace(&mut first_value, same.first_value));
            }
            all.panels.push(Panel { rows: own, columns, first_value });
        }
        Some(all)
    }

    /// Panel `index` with its columns and its rows.
    #[inline(always)]
    fn part(&self, index: usize) -> (Strided<'_>, &[u32], &[u32]) {
        let Panel { rows, columns, first_value } = self.panels[index].clone();
        let values = &self.values[first_value..][..rows.len() * columns.len()];
        (
            Strided::by_rows(values, rows.len(), columns.len()),
            &self.indices[columns],
            &self.indices[rows],
        )
    }

    pub fn multiply_add<const N: usize>(&self, x: &[[f64; N]], y: &mut [[f64; N]]) {
        kernel::multiply_add_parts(
            self.panels.len(),
            x.as_flattened(),
            N,
            y.as_flattened_mut(),
            #[inline(always)]
            |index| {
                let (panel, columns, rows) = self.part(index);
                Some((panel, (columns, N), (rows, N)))
            },
        );
    }

    /// The transposed product for an `x` that is zero outside `rows`. `reached` is told the columns.
    #[inline(always)]
    pub fn transposed_multiply_some<const N: usize>(
        &self,
        rows: &[u32],
        x: &[[f64; N]],
        y: &mut [[f64; N]],
        mut reached: impl FnMut(usize),
    ) {
        let (mut marks, mut panels) = (Marks::default(), Vec::new());
        marks.grow(self.panels.len());
        for &row in rows {
            marks.insert(self.panel_of_row[row as usize] as usize);
        }
        marks.take(0..self.panels.len(), &mut panels);
        for &index in &panels {
            for &column in self.part(index as usize).1 {
                reached(column as usize);
            }
        }
        self.transposed(
            panels.len(),
            x,
            y,
            #[inline(always)]
            |at| Some(panels[at] as usize),
        );
    }

    pub fn transposed_multiply_add<const N: usize>(&self, x: &[[f64; N]], y: &mut [[f64; N]]) {
        self.transposed(
            self.panels.len(),
            x,
            y,
            #[inline(always)]
            |index| {
                for &row in self.part(index).2 {
                    if !kernel::is_zero(&x[row as usize]) {
                        return Some(index);
                    }
                }
                None
            },
        );
    }

    /// The transposed product with up to `count` panels, which `chosen` names.
    #[inline(always)]
    fn transposed<const N: usize>(
        &self,
        count: usize,
        x: &[[f64; N]],
        y: &mut [[f64; N]],
        chosen: impl Fn(usize) -> Option<usize>,
    ) {
        kernel::multiply_add_parts(
            count,
            x.as_flattened(),
            N,
            y.as_flattened_mut(),
            #[inline(always)]
            |at| {
                let (panel, columns, rows) = self.part(chosen(at)?);
                Some((panel.transposed(), (rows, N), (columns, N)))
            },
        );
    }
}

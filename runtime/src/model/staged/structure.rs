//! Which entries a Hessian has, and which products belong to each of those between two sparse coefficients.

use std::sync::Arc;

use super::buckets::Buckets;
use super::design::{Design, Nonzero};
use super::lists::{Entries, sort_by_key};
use super::machine::Constant;
use super::operations::Item;
use super::plan::{MAX_POSITIONS, Plan, leaf_of};
use crate::base::Error;
use crate::model::{MAX_PRODUCTS, Model, Pattern};

const PRODUCTS: &str = "products of sparse terms in its Hessian, which `hessian_vector` does without";
const ENTRIES: &str = "entries in its Hessian, which `hessian_vector` does without";

/// The Hessian has three blocks: dense by dense, sparse by dense, and sparse by sparse.
pub(super) struct Structure {
    pub pattern: Arc<Pattern>,
    /// Where each entry of the pattern is among the [`Blocks`].
    sources: Vec<u32>,
    /// The products of each entry of the sparse block.
    ///
    /// For rows, a position is a row of the second derivative by one of the model's pairs of variables. For groups it is one
    /// of the [`level_numbers`](Buckets::level_numbers) of the products with `directions`.
    pub products: Entries,
    /// For groups, the derivatives of each unit by each level of its own group.
    pub directions: Constant<f64>,
}

/// The numbers of a Hessian as a pass forms them, one block after another.
pub(super) struct Blocks {
    /// A zero; a row of the dense columns for each of those columns, and for each level; and the sparse block's entries.
    pub numbers: Vec<f64>,
}

/// One product in a column of the sparse block.
#[derive(Clone, Copy, Default)]
struct Product {
    /// The level of its row, which is at most that of the column.
    level: u32,
    item: Item,
}

/// The position among the [`Blocks`] of a number that is always zero.
const ZERO: usize = 0;

impl Blocks {
    /// Where the row of a dense column starts. Those of the levels follow the last.
    pub fn row(design: &Design, row: usize) -> usize {
        ZERO + 1 + row * design.dense.len()
    }

    /// Where the sparse block starts.
    pub fn sparse(design: &Design) -> usize {
        Self::row(design, design.dense.len() + design.sparse.len())
    }
}

impl Structure {
    pub fn new(model: &Model<'_>, plan: &Plan) -> Result<Self, Error> {
        let design = &plan.design;
        model.expect_at_most(ENTRIES, Blocks::sparse(design), MAX_PRODUCTS)?;
        let (column_starts, mut products, directions) = match &plan.buckets {
            _ if design.sparse.is_empty() => (vec![0], Vec::new(), Vec::new()),
            Some(buckets) => products_of_groups(model, design, buckets)?,
            None => products_of_rows(model, design)?,
        };

        // Each column's entries, and each entry's products.
        let mut entry_starts = vec![0];
        let mut entry_levels = Vec::new();
        let mut item_starts = vec![0];
        for column in column_starts.windows(2) {
            let own = &mut products[column[0]..column[1]];
            own.sort_by_key(|product| product.level);
            for entry in own.chunk_by(|a, b| a.level == b.level) {
                entry_levels.push(entry[0].level);
                item_starts.push(item_starts[item_starts.len() - 1] + entry.len());
            }
            entry_starts.push(entry_levels.len());
        }
        let items = products.into_iter().map(|product| product.item).collect();
        let (pattern, sources) = pattern(model.coefficients, design, &entry_starts, &entry_levels);
        let products = Entries::new(item_starts, items);
        Ok(Self { pattern: Arc::new(pattern), sources, products, directions: directions.into() })
    }

    /// The value of each entry of the pattern.
    pub fn values(&self, blocks: &Blocks) -> Vec<f64> {
        self.sources.iter().map(|&source| blocks.numbers[source as usize]).collect()
    }
}

/// Where each column's products start, the products in the order of the rows, and any directions.
type Products = (Vec<usize>, Vec<Product>, Vec<f64>);

/// Two nonzeros of a row are multiplied here, once, and a pass multiplies that by the second derivative.
fn products_of_rows(model: &Model<'_>, design: &Design) -> Result<Products, Error> {
    let variables = design.jacobians.len();
    let pairs = model.program.pairs();
    model.expect_at_most("second derivatives in all rows", pairs.len().saturating_mul(design.rows), MAX_POSITIONS)?;
    let mut pair_numbers = vec![None; variables * variables];
    for (number, &[a, b]) in pairs.iter().enumerate() {
        pair_numbers[a * variables + b] = Some(number);
        pair_numbers[b * variables + a] = Some(number);
    }
    let triangle = |row| {
        let mut count = 0_usize;
        design.for_each_nonzero(row, |_| count += 1);
        count.saturating_mul(count + 1) / 2
    };
    model.expect_at_most(PRODUCTS, (0..design.rows).map(triangle).fold(0, usize::saturating_add), MAX_PRODUCTS)?;

    let (starts, products) = sort_by_key(design.sparse.len(), |add| {
        let mut nonzeros: Vec<Nonzero> = Vec::new();
        for row in 0..design.rows {
            nonzeros.clear();
            design.for_each_nonzero(row, |nonzero| nonzeros.push(nonzero));
            for left in &nonzeros {
                for right in nonzeros.iter().filter(|right| left.level <= right.level) {
                    let Some(pair) = pair_numbers[left.variable * variables + right.variable] else { continue };
                    let position = (pair * design.rows + row) as u32;
                    let item = Item { value: left.value * right.value, position, leaf: leaf_of(row) };
                    add(right.level, Product { level: left.level as u32, item });
                }
            }
        }
    });
    Ok((starts, products, Vec::new()))
}

/// A pass takes a group's Hessian along each of its levels, and multiplies those products by its nonzeros.
fn products_of_groups(model: &Model<'_>, design: &Design, buckets: &Buckets) -> Result<Products, Error> {
    let supports = &buckets.supports;
    let mut count = 0_usize;
    for group in 0..design.rows {
        let levels = supports.of(group).len();
        design.for_each_nonzero(group, |nonzero| count += levels - supports.position(group, nonzero.level));
    }
    model.expect_at_most(PRODUCTS, count.max(buckets.level_numbers), MAX_PRODUCTS)?;

    // Calls `visit` with each group and nonzero, where its slot starts, and which of the group's levels it has.
    let for_each = |visit: &mut dyn FnMut(usize, Nonzero, usize, usize)| {
        for group in 0..design.rows {
            let bucket = buckets.bucket_of(group);
            design.for_each_nonzero(group, |nonzero| {
                let start = bucket.level_number(buckets.slots[nonzero.variable][nonzero.unit] as usize);
                visit(group, nonzero, start, supports.position(group, nonzero.level));
            });
        }
    };
    let mut directions = vec![0.0; buckets.level_numbers];
    for_each(&mut |_, nonzero, start, own| directions[start + own] += nonzero.value);
    let (starts, products) = sort_by_key(design.sparse.len(), |add| {
        for_each(&mut |group, nonzero, start, own| {
            for (direction, &column) in supports.of(group).iter().enumerate().skip(own) {
                let item = Item { value: nonzero.value, position: (start + direction) as u32, leaf: leaf_of(group) };
                add(column as usize, Product { level: nonzero.level as u32, item });
            }
        });
    });
    Ok((starts, products, directions))
}

/// The upper triangle's entries, and where each is among the [`Blocks`].
///
/// Column `c` of the sparse block has the entries `starts[c]..starts[c + 1]`, whose rows are `levels`.
fn pattern(coefficients: usize, design: &Design, starts: &[usize], levels: &[u32]) -> (Pattern, Vec<u32>) {
    let Design { dense, sparse, .. } = design;
    let mut pattern = Pattern { offsets: vec![0], rows: Vec::new() };
    let mut sources = Vec::new();
    // The coefficient and the source of each entry of one column.
    let mut entries: Vec<(usize, usize)> = Vec::new();
    // The dense columns and the levels that come before this coefficient.
    let mut column = 0;
    let mut level = 0;
    for coefficient in 0..coefficients {
        let level_row = |level| Blocks::row(design, dense.len() + level);
        if dense.get(column) == Some(&coefficient) {
            entries.extend((0..level).map(|row| (sparse[row], level_row(row) + column)));
            entries.extend((0..=column).map(|row| (dense[row], Blocks::row(design, row) + column)));
            column += 1;
        } else if sparse.get(level) == Some(&coefficient) {
            entries.extend((0..column).map(|row| (dense[row], level_row(level) + row)));
            let own = starts[level]..starts[level + 1];
            entries.extend(own.map(|entry| (sparse[levels[entry] as usize], Blocks::sparse(design) + entry)));
            level += 1;
        }
        // There are two ascending runs, which a stable sort merges.
        entries.sort_by_key(|&(row, _)| row);
        if entries.last().is_none_or(|&(row, _)| row != coefficient) {
            entries.push((coefficient, ZERO));
        }
        pattern.rows.extend(entries.iter().map(|&(row, _)| row));
        sources.extend(entries.drain(..).map(|(_, source)| source as u32));
        pattern.offsets.push(pattern.rows.len());
    }
    (pattern, sources)
}

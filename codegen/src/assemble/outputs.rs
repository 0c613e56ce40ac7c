//! The outputs of a kernel and the fields of its records, as nodes of the differentiated graph.

use rustc_hash::FxHashMap;

use super::{Assembler, Expected};
use crate::base::diagnostic::Diagnostic;
use crate::base::signature::Field;
use crate::derive::{Derivatives, Mode, Partial};
use crate::graph::{Graph, Id};
use crate::kernel::{Differentiated, Entry, Output, Purpose};
use crate::lower::Update;
use crate::schedule::Wanted;

/// A kernel before it is scheduled.
#[derive(Default)]
pub struct Draft {
    pub outputs: Vec<Output>,
    pub wanted: Wanted,
    /// The fields of a record, and then its blocks of derivatives.
    pub records: Vec<Output>,
    /// For each push, the numbers of each of `records` in turn.
    pub pushes: Vec<Vec<Id>>,
}

/// The partials that go into one field of the generated struct for the result, and into one for the records.
struct Block {
    rank: Option<usize>,
    /// Of every number in `Assembler::differentiated`: first the result's, and then those of each push.
    partials: Vec<Partial>,
}

impl Assembler<'_> {
    pub(super) fn draft(&self, purpose: Purpose, derivatives: &mut Derivatives) -> Result<Draft, Diagnostic> {
        let pushes = self.lowered.records.as_ref().map_or(0, |records| records.pushes.len());
        let mut draft = Draft { pushes: vec![Vec::new(); pushes], ..Draft::default() };
        if matches!(purpose, Purpose::Order(_) | Purpose::Chosen) {
            self.add_values(&mut draft);
        }
        if let Purpose::Taylor(taylor) = purpose {
            for (name, id) in taylor.results(derivatives, self.lowered)? {
                let field = Field { name: name.into(), ty: derivatives.graph().ty(id), dims: Vec::new() };
                draft.outputs.push(Output::values(field));
                draft.wanted.numbers.push(id);
            }
        }
        for block in self.blocks(purpose, derivatives)? {
            self.add_block(&mut draft, block, purpose, derivatives.graph());
        }
        derivatives.share_negations(&mut draft.wanted.numbers);
        for numbers in &mut draft.pushes {
            derivatives.share_negations(numbers);
        }
        self.add_updates(&mut draft);
        draft.wanted.check = self.lowered.check;
        Ok(draft)
    }

    /// The kernel with no derivatives.
    pub(super) fn value_draft(&self) -> Draft {
        let mut draft = Draft::default();
        self.add_values(&mut draft);
        self.add_updates(&mut draft);
        draft.wanted.check = self.lowered.check;
        draft
    }

    /// Adds the result and the records themselves.
    pub(super) fn add_values(&self, draft: &mut Draft) {
        for (field, numbers) in &self.lowered.results {
            draft.outputs.push(Output::values(field.clone()));
            draft.wanted.numbers.extend(numbers);
        }
        if let Some(records) = &self.lowered.records {
            draft.records = records.fields.iter().cloned().map(Output::values).collect();
            draft.pushes = records.pushes.iter().map(|push| push.numbers.concat()).collect();
        }
    }

    pub(super) fn add_updates(&self, draft: &mut Draft) {
        for &Update { argument, ref numbers } in &self.lowered.updates {
            let field = self.lowered.arguments[argument].field.clone();
            draft.outputs.push(Output { updates: Some(argument), ..Output::values(field) });
            draft.wanted.numbers.extend(numbers);
        }
    }

    /// The name of the derivatives of `floats` that so many variables index.
    pub(super) fn block_name(&self, purpose: Purpose, rank: usize, floats: &Differentiated) -> &'static str {
        match (purpose, rank) {
            (Purpose::Order(_), 1) if floats.is_scalar => "gradient",
            (Purpose::Order(_), _) => ["jacobian", "hessian", "third", "fourth"][rank - 1],
            (Purpose::Chosen | Purpose::Dense, _) => "partials",
            (_, 1) => "product",
            _ => "matrix",
        }
    }

    /// The outputs of an order or a contraction of a program with no records, without forming its highest derivatives.
    pub(super) fn expected(&self, purpose: Purpose) -> Result<Expected, Diagnostic> {
        let mut draft = Draft::default();
        let ranks = match purpose {
            Purpose::Order(order) => {
                self.add_values(&mut draft);
                1..=order
            }
            _ => purpose.order() - purpose.directions()..=purpose.order() - purpose.directions(),
        };

        let mut derivatives = self.derivatives(self.modes().pop().unwrap_or(Mode::Forward));
        let is_opaque = self.lowered.indexes_variables();
        // The highest comes first, so that too many partials are refused before any is formed.
        let mut blocks = Vec::new();
        for rank in ranks.rev() {
            let found = if is_opaque { None } else { derivatives.pattern(rank)? };
            let mut indices = match found {
                Some(indices) => indices,
                None => {
                    derivatives = self.derivatives(Mode::Reverse);
                    derivatives.full_pattern(rank)?
                }
            };
            indices.sort_unstable();
            let entries: Vec<Entry> =
                indices.into_iter().map(|(output, variables)| Entry { output, variables }).collect();
            let name = self.block_name(purpose, rank, &self.shared.result).into();
            let field = Field { name, ty: self.ty, dims: vec![entries.len()] };
            blocks.push(Output { rank: Some(rank), entries: Some(entries), ..Output::values(field) });
        }
        draft.outputs.extend(blocks.into_iter().rev());
        self.add_updates(&mut draft);
        Ok(Expected { outputs: draft.outputs, records: Vec::new() })
    }

    /// The derivatives that a kernel of this purpose stores.
    fn blocks(&self, purpose: Purpose, derivatives: &mut Derivatives) -> Result<Vec<Block>, Diagnostic> {
        let options = &self.program.options;
        let groups: Vec<usize> = self.lowered.variables.iter().map(|variable| variable.group).collect();
        let mut blocks = Vec::new();
        match purpose {
            Purpose::Order(highest) => {
                for order in 1..=highest {
                    blocks.push(Block { rank: Some(order), partials: derivatives.order(order)? });
                }
            }
            Purpose::Contraction(order) => {
                let rank = order - purpose.directions();
                let mut partials = derivatives.order(rank)?;
                for direction in 0..purpose.directions() {
                    let argument = (self.lowered.arguments.len() + direction) as u32;
                    partials = derivatives.along(partials, direction, argument, self.ty)?;
                }

                blocks.push(Block { rank: Some(rank), partials });
            }
            Purpose::Chosen => {
                let mut partials = derivatives.chosen(&options.partials, |variable| groups[variable])?;
                partials.sort_by(|a, b| (a.output, &a.variables).cmp(&(b.output, &b.variables)));
                blocks.push(Block { rank: None, partials });
            }
            Purpose::Dense => {
                let partials = derivatives.dense(&options.dense, &groups, self.ty)?;
                blocks.push(Block { rank: None, partials });
            }
            Purpose::Taylor(_) | Purpose::VectorJacobian | Purpose::ThirdVector => {}
        }
        Ok(blocks)
    }

    /// Adds a block to the result if that has a float, and to the records if they have one.
    fn add_block(&self, draft: &mut Draft, block: Block, purpose: Purpose, graph: &mut Graph) {
        let result = &self.shared.result;
        let record = &self.shared.record;
        let mut of_result = Vec::new();
        let mut of_pushes = vec![Vec::new(); draft.pushes.len()];
        for partial in block.partials {
            let id = graph.cast(partial.id, self.ty);
            match partial.output.checked_sub(result.len()) {
                None => of_result.push(Partial { id, ..partial }),
                Some(later) => {
                    of_pushes[later / record.len()].push(Partial { output: later % record.len(), id, ..partial })
                }
            }
        }
        let output = |prefix: &str, floats: &Differentiated, entries: Vec<Entry>| {
            let name = self.block_name(purpose, block.rank.unwrap_or(0), floats);
            let dims = match purpose {
                Purpose::Dense if !floats.is_scalar => vec![entries.len() / floats.len(), floats.len()],
                _ => vec![entries.len()],
            };
            let field = Field { name: format!("{prefix}{name}"), ty: self.ty, dims };
            Output { rank: block.rank, entries: Some(entries), ..Output::values(field) }
        };
        if !result.is_empty() {
            draft.outputs.push(output("", result, of_result.iter().map(entry).collect()));
            draft.wanted.numbers.extend(of_result.iter().map(|partial| partial.id));
        }
        if let Some(records) = self.lowered.records.as_ref().filter(|_| !record.is_empty()) {
            // Every push has the same dense partials, in their listed order.
            let entries =
                if purpose == Purpose::Dense { of_pushes[0].iter().map(entry).collect() } else { union(&of_pushes) };
            let zero = graph.float(self.ty, 0.0);
            for (numbers, partials) in draft.pushes.iter_mut().zip(&of_pushes) {
                let own: Vec<Entry> = partials.iter().map(entry).collect();
                let ids: Vec<Id> = partials.iter().map(|partial| partial.id).collect();
                numbers.extend(rearranged(&ids, &own, &entries, zero));
            }
            draft.records.push(output(&format!("{}_", records.name), record, entries));
        }
    }
}

impl Draft {
    /// Every node that the kernel stores.
    pub fn stored(&self) -> Vec<Id> {
        self.wanted.numbers.iter().chain(&self.wanted.check).chain(self.pushes.iter().flatten()).copied().collect()
    }

    /// Gives each block of derivatives exactly the entries that it has in `outputs` or `records`.
    ///
    /// Unrolling finds more entries to be always zero, since an array in memory has a derivative at every position or
    /// at none. So this keeps the shape of a kernel's results the same wherever its arrays are.
    pub fn conform(&mut self, outputs: &[Output], records: &[Output], graph: &mut Graph) {
        self.wanted.numbers = conformed(&self.wanted.numbers, &self.outputs, outputs, graph);
        self.outputs = outputs.to_vec();
        for numbers in &mut self.pushes {
            *numbers = conformed(numbers, &self.records, records, graph);
        }
        self.records = records.to_vec();
    }
}

/// The numbers of the outputs `wanted`, from those of the outputs `own`. Any that follow those are kept.
fn conformed(mut numbers: &[Id], own: &[Output], wanted: &[Output], graph: &mut Graph) -> Vec<Id> {
    let mut conformed = Vec::new();
    for (own, wanted) in own.iter().zip(wanted) {
        let (first, rest) = numbers.split_at(own.field.count());
        numbers = rest;
        match (&own.entries, &wanted.entries) {
            (Some(from), Some(to)) => conformed.extend(rearranged(first, from, to, graph.float(own.field.ty, 0.0))),
            _ => conformed.extend(first),
        }
    }
    conformed.extend(numbers);
    conformed
}

/// A number for each of the entries `to`, given one for each of the entries `from`. The others are `zero`.
fn rearranged(numbers: &[Id], from: &[Entry], to: &[Entry], zero: Id) -> Vec<Id> {
    let found: FxHashMap<_, Id> = from.iter().map(key).zip(numbers.iter().copied()).collect();
    to.iter().map(|entry| found.get(&key(entry)).copied().unwrap_or(zero)).collect()
}

/// Each entry that some push has, in the order of a `Sparsity`.
fn union(pushes: &[Vec<Partial>]) -> Vec<Entry> {
    let mut entries: Vec<Entry> = pushes.iter().flatten().map(entry).collect();
    entries.sort_by(|a, b| key(a).cmp(&key(b)));
    entries.dedup();
    entries
}

fn entry(partial: &Partial) -> Entry {
    Entry { output: partial.output, variables: partial.variables.clone() }
}

pub(super) fn key(entry: &Entry) -> (usize, &[usize]) {
    (entry.output, &entry.variables)
}

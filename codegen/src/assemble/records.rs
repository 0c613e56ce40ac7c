//! The plan of a kernel that pushes records: one kernel counts them, and another fills them in.
//!
//! The graph is pure, so the stores hang on a *token*: a zero that each of them takes and gives back. That orders them,
//! keeps them inside their loops, and leaves them out of the count, which does not ask for the last token.

use super::Assembler;
use super::outputs::Draft;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::base::signature::{Access, Argument, Field};
use crate::graph::{Graph, Id, Op};
use crate::kernel::{Kernel, Output, Purpose};
use crate::lower::Records;
use crate::schedule::Wanted;

/// The field of the generated struct that says where each row's records start.
const OFFSETS: &str = "offsets";

/// Adds the stores of every push to the graph, and gives the last token.
pub fn add_stores(graph: &mut Graph, records: &Records, draft: &Draft) -> Id {
    let mut chain = Chain { token: graph.constant(0u32), carries: Vec::new(), graph };
    for (push, numbers) in records.pushes.iter().zip(&draft.pushes) {
        chain.move_to(push.scope);
        let mut numbers = numbers.iter();
        for (field, output) in (0..).zip(&draft.records) {
            let count = output.field.count();
            for (element, &number) in (0..).zip(numbers.by_ref().take(count)) {
                chain.add(Op::Put { field, element }, number);
            }
            // A block of derivatives may have no entries.
            if count > 0 {
                chain.add(Op::Push(field), push.reached);
            }
        }
    }
    chain.move_to(None);
    chain.token
}

/// The stores so far.
struct Chain<'g> {
    graph: &'g mut Graph,
    token: Id,
    /// The variable that carries the token in each loop around the last store, outermost first.
    carries: Vec<u32>,
}

impl Chain<'_> {
    fn add(&mut self, op: Op, operand: Id) {
        self.token = self.graph.add(op, Scalar::U32, &[self.token, operand]);
    }

    /// Takes the token out of loops and into others, until it is directly inside `scope`.
    fn move_to(&mut self, scope: Option<u32>) {
        let mut wanted: Vec<u32> = self.graph.loops_from(scope).collect();
        wanted.reverse();
        let is_shared = |&(&carry, &owner): &(&u32, &u32)| self.graph.carries[carry as usize].owner == owner;
        let shared = self.carries.iter().zip(&wanted).take_while(is_shared).count();
        for carry in self.carries.split_off(shared).into_iter().rev() {
            self.graph.carries[carry as usize].next = self.token;
            self.token = self.graph.add(Op::Final(carry), Scalar::U32, &[]);
        }
        for &owner in &wanted[shared..] {
            let carry = self.graph.carry(owner, self.token);
            self.token = self.graph.add(Op::Carried(carry), Scalar::U32, &[]);
            self.carries.push(carry);
        }
    }
}

impl Assembler<'_> {
    /// The kernel that counts the records, and does nothing else but its checks. So a row is refused before anything is
    /// allocated for its records. It only reads the arguments that are updated.
    pub(super) fn count_kernel(&self, purpose: Purpose, records: &Records) -> Kernel {
        let mut arguments = self.arguments(purpose);
        for argument in arguments.iter_mut().filter(|argument| argument.access == Access::Update) {
            argument.access = Access::Read;
        }
        let outputs = vec![Output::values(Field { name: OFFSETS.into(), ty: Scalar::Usize, dims: Vec::new() })];
        let wanted = Wanted { numbers: vec![records.count], check: self.lowered.check, ..Wanted::default() };
        self.schedule(purpose, arguments, outputs, wanted, &self.lowered.graph)
    }

    /// The kernel that writes the outputs and the records, and makes no checks.
    ///
    /// It has one more argument, where its row's records start and end. The last `token` stands in for the number of a
    /// failed check.
    pub(super) fn fill_kernel(&self, purpose: Purpose, draft: &Draft, graph: &Graph, token: Id) -> Kernel {
        let mut arguments = self.arguments(purpose);
        arguments.push(Argument::offsets(OFFSETS.into()));
        let wanted = Wanted { numbers: draft.wanted.numbers.clone(), check: Some(token), ..Wanted::default() };
        Kernel {
            records: draft.records.iter().map(|output| output.field.clone()).collect(),
            record_outputs: draft.records.clone(),
            ..self.schedule(purpose, arguments, draft.outputs.clone(), wanted, graph)
        }
    }
}

/// The results, the offsets and the records are fields of one generated struct, so their names must differ. So must
/// those of its methods, of which a block of derivatives has two: `hessian` and `dense_hessian`.
pub fn validate_names(draft: &Draft, span: Span) -> Result<(), Diagnostic> {
    let outputs = || draft.outputs.iter().filter(|output| output.updates.is_none()).chain(&draft.records);
    let fields = outputs().map(|output| output.field.name.clone()).chain([OFFSETS.into()]);
    if let Some(name) = first_repeated(fields.collect()) {
        let error = Diagnostic::new(span, format!("two fields of the generated struct would be named `{name}`"));
        return Err(error.help("rename one: it holds the result, the records, their derivatives and their `offsets`"));
    }
    let blocks = outputs().filter(|output| output.entries.is_some() && output.rank.is_some());
    let methods = blocks.flat_map(|output| [output.field.name.clone(), format!("dense_{}", output.field.name)]);
    if let Some(name) = first_repeated(methods.collect()) {
        let error = Diagnostic::new(span, format!("two methods of the generated struct would be named `{name}`"));
        return Err(error.help("rename the `Vec`: the derivatives of its records are named after it"));
    }
    Ok(())
}

pub fn first_repeated(names: Vec<String>) -> Option<String> {
    let position = (0..names.len()).find(|&position| names[..position].contains(&names[position]))?;
    names.into_iter().nth(position)
}

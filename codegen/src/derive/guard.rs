//! Guards: the conditions outside which a derivative is exactly zero.
//!
//! A guard is a conjunction, kept as a sorted set of boolean nodes so that shared parts can be seen. Simplifying only
//! saves work: any guard is right as long as it holds wherever its value may be other than zero.

use std::rc::Rc;

use crate::graph::{Binary, Graph, Id, Op, Unary};

/// A longer conjunction becomes one node, which keeps every operation here cheap.
const MOST_CONDITIONS: usize = 6;
/// How many levels of a disjunction are searched for a reason to drop it.
const DEEPEST_IMPLICATION: usize = 4;

/// The default guard always holds.
#[derive(Clone, Default, PartialEq)]
pub struct Guard(Option<Rc<[Id]>>);

impl Guard {
    pub fn of(graph: &Graph, condition: Id) -> Guard {
        let mut conditions = Vec::new();
        let mut pending = vec![condition];
        while let Some(id) = pending.pop() {
            let node = graph.node(id);
            match node.op {
                Op::Binary(Binary::And) if conditions.len() + pending.len() + 2 <= MOST_CONDITIONS => {
                    pending.extend(node.operands());
                }
                _ if graph.as_bool(id) == Some(true) => {}
                _ => conditions.push(id),
            }
        }
        Guard::new(conditions)
    }

    fn new(mut conditions: Vec<Id>) -> Guard {
        conditions.sort_unstable();
        conditions.dedup();
        Guard((!conditions.is_empty()).then(|| conditions.into()))
    }

    pub fn conditions(&self) -> &[Id] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn always(&self) -> bool {
        self.0.is_none()
    }

    /// Whether it holds a condition together with its negation.
    pub fn never(&self, graph: &Graph) -> bool {
        let all = self.conditions();
        all.iter().any(|&id| negated(graph, id).is_some_and(|inner| all.contains(&inner)))
    }

    pub fn node(&self, graph: &mut Graph) -> Id {
        let always = graph.constant(true);
        self.conditions().iter().fold(always, |all, &condition| graph.and(all, condition))
    }

    pub fn and(&self, graph: &mut Graph, other: &Guard) -> Guard {
        if other.always() || self == other {
            return self.clone();
        }
        if self.always() {
            return other.clone();
        }
        let all = [self.conditions(), other.conditions()].concat();
        let needed = |&id: &Id| {
            graph.node(id).op != Op::Binary(Binary::Or) || !implies_within(graph, &all, id, DEEPEST_IMPLICATION)
        };
        let both = Guard::new(all.iter().copied().filter(needed).collect());
        if both.conditions().len() > MOST_CONDITIONS { Guard::new(vec![both.node(graph)]) } else { both }
    }

    pub fn or(&self, graph: &mut Graph, other: &Guard) -> Guard {
        let common = self.common(other);
        let a = self.without(&common);
        let b = other.without(&common);
        if a.always() || b.always() || a.excludes(graph, &b) {
            return common;
        }
        let a = a.node(graph);
        let b = b.node(graph);
        let either = Guard::new(vec![graph.or(a, b)]);
        common.and(graph, &either)
    }

    /// The conditions that both have.
    pub fn common(&self, other: &Guard) -> Guard {
        if self.always() || self == other {
            return self.clone();
        }
        Guard::new(self.conditions().iter().copied().filter(|id| other.conditions().contains(id)).collect())
    }

    /// The conditions that `other` does not have.
    pub fn without(&self, other: &Guard) -> Guard {
        if other.always() {
            return self.clone();
        }
        Guard::new(self.conditions().iter().copied().filter(|id| !other.conditions().contains(id)).collect())
    }

    /// Whether each is the other's negation.
    pub fn excludes(&self, graph: &Graph, other: &Guard) -> bool {
        let negates = |a: &Guard, b: &Guard| match *a.conditions() {
            [only] => negated(graph, only).is_some_and(|inner| Guard::of(graph, inner) == *b),
            _ => false,
        };
        negates(self, other) || negates(other, self)
    }
}

fn negated(graph: &Graph, id: Id) -> Option<Id> {
    let node = graph.node(id);
    (node.op == Op::Unary(Unary::Not)).then(|| node.operands()[0])
}

/// Whether `facts` make `id` true by making its operands so, looking `depth` levels down.
fn implies_within(graph: &Graph, facts: &[Id], id: Id, depth: usize) -> bool {
    let node = graph.node(id);
    let holds =
        |&operand: &Id| facts.contains(&operand) || (depth > 0 && implies_within(graph, facts, operand, depth - 1));
    match node.op {
        Op::Binary(Binary::Or) => node.operands().iter().any(holds),
        Op::Binary(Binary::And) => node.operands().iter().all(holds),
        _ => false,
    }
}

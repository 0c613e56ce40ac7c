//! A program's arguments and results: between the user's types and flat fields.

use std::rc::Rc;

use super::arrays::Threshold;
use super::value::{Table, Value};
use super::{Flow, Lowering, Variable};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;
use crate::base::signature::{Access, Argument, ArgumentKind, Axes, Field};
use crate::graph::{Binary, Compare, Id, Op};
use crate::hir::{Function, Options, Param, Pattern, Struct, Type};

/// Names that generated result structs use for themselves.
const RESERVED_RESULTS: [&str; 6] = ["gradient", "jacobian", "hessian", "third", "fourth", "partials"];

/// Which field holds each part of a type. An array of structs becomes one array for each field of the struct.
#[derive(Clone, PartialEq)]
pub enum Layout {
    Field(usize, Scalar),
    Parts(Vec<Layout>),
    Array(Box<Layout>, usize),
    Table(String, Box<Layout>),
}

/// A parameter whose fields are among the arguments.
struct Declared {
    layout: Layout,
    /// The argument that holds its offsets, if it is a ragged slice.
    offsets: Option<usize>,
    /// Whether that ragged slice is the start of a slice of the row's own, and not part of a table.
    is_padded: bool,
    /// Its position in `wrt`.
    group: Option<usize>,
}

#[derive(Default)]
pub struct Inputs {
    pub arguments: Vec<Argument>,
    pub values: Vec<Value>,
    pub variables: Vec<Variable>,
    /// The positions of the arguments that are `&mut`.
    pub updated: Vec<usize>,
    /// The position in `wrt` and among the arguments of each floating-point field that is differentiated by.
    pub differentiated: Vec<(usize, usize)>,
}

impl Layout {
    /// Appends the fields of a type.
    pub fn new(ty: &Type, field: Field, kind: ArgumentKind, fields: &mut Vec<Argument>) -> Layout {
        match ty {
            Type::Scalar(ty) => {
                fields.push(Argument::new(Field { ty: *ty, ..field }, kind));
                Layout::Field(fields.len() - 1, *ty)
            }
            Type::Array(element, length) => {
                let field = Field { dims: [&field.dims[..], &[*length]].concat(), ..field };
                Layout::Array(Box::new(Layout::new(element, field, kind, fields)), *length)
            }
            Type::Slice(entry) => {
                Layout::Table(field.name.clone(), Box::new(Layout::new(entry, field, ArgumentKind::Table, fields)))
            }
            _ => {
                let first = fields.len();
                let part = |(name, ty): &(String, Type)| {
                    // The discriminant of an enum and the value of an `Option` have no name of their own.
                    let separator = if field.name.is_empty() || name.is_empty() { "" } else { "_" };
                    let name = format!("{}{separator}{name}", field.name);
                    Layout::new(ty, Field { name, ..field.clone() }, kind, fields)
                };
                let parts = ty.fields().unwrap_or_default().iter().map(part).collect();
                if let Type::Struct(declared) = ty
                    && declared.is_enum()
                {
                    let variants = declared.variants.iter().map(|variant| (variant.name.clone(), variant.discriminant));
                    fields[first + Struct::DISCRIMINANT].variants = variants.collect();
                }
                Layout::Parts(parts)
            }
        }
    }

    /// Builds a value from `leaf(field, type, position in the field)`.
    pub fn build(&self, position: usize, leaf: &mut impl FnMut(&Layout, usize) -> Value) -> Value {
        match self {
            Layout::Field(..) | Layout::Table(..) => leaf(self, position),
            Layout::Parts(parts) => Value::list(parts.iter().map(|part| part.build(position, leaf)).collect()),
            Layout::Array(element, n) => Value::list((0..*n).map(|i| element.build(position * n + i, leaf)).collect()),
        }
    }

    /// The field of each number of a value, depth first.
    pub fn owners(&self) -> Vec<usize> {
        let mut owners = Vec::new();
        self.build(0, &mut |leaf, _| {
            if let Layout::Field(field, _) = leaf {
                owners.push(*field);
            }
            Value::unit()
        });
        owners
    }
}

impl Lowering<'_> {
    pub(super) fn inputs(&mut self, function: &Function, options: &Options) -> Result<Inputs, Diagnostic> {
        let mut inputs = Inputs::default();
        for (position, param) in function.params.iter().enumerate() {
            let Pattern::Bind(local) = param.pattern else { continue };
            let declared = self.declare(param, &function.locals[local], position, options, &mut inputs)?;
            let value =
                self.parameter_value(&declared, &param.ty, &mut inputs).map_err(|stop| stop.into_error(param.span))?;
            inputs.values.push(value);
        }
        inputs.variables.sort_by_key(|variable| variable.group);
        inputs.differentiated.sort_unstable();
        let uniforms = inputs.arguments.iter().filter(|argument| argument.kind() == ArgumentKind::Uniform);
        if uniforms.map(|argument| argument.field.count()).sum::<usize>() > limits::UNIFORM_NUMBERS {
            let title = format!("the uniform arguments are past the limit of {} numbers", limits::UNIFORM_NUMBERS);
            return Err(Diagnostic::new(function.span, title).help("pass large data as a table argument, `&[f64]`"));
        }
        Ok(inputs)
    }

    /// Appends the fields of one parameter to the arguments, with the axes and the access that the options give them.
    fn declare(
        &mut self,
        param: &Param,
        name: &str,
        position: usize,
        options: &Options,
        inputs: &mut Inputs,
    ) -> Result<Declared, Diagnostic> {
        let first = inputs.arguments.len();
        let is_vector = options.taylor == Some(position);
        if is_vector {
            self.vector = Some(first as u32);
            self.graph.active_arguments.push(first as u32);
        }
        let is_uniform = options.uniform.contains(&position);
        let takes_tables = is_vector || (is_uniform && options.taylor.is_some());
        let ty = if takes_tables { with_tables(&param.ty, is_vector) } else { param.ty.clone() };
        let kind = if is_uniform { ArgumentKind::Uniform } else { ArgumentKind::Row };
        let layout = Layout::new(&ty, blank(name), kind, &mut inputs.arguments);

        // What follows the batch is each field, unless the slice is ragged. Its fields are then shared tables.
        let mut offsets = None;
        let is_padded = options.is_for_groups && options.ragged.contains(&position) && options.wrt.contains(&position);
        for argument in inputs.arguments[first..].iter_mut().filter(|_| is_padded) {
            *argument = Argument::new(argument.field.clone(), ArgumentKind::Slice);
        }
        if options.ragged.contains(&position) {
            inputs.arguments[first..].iter_mut().for_each(|table| table.is_ragged = true);
            offsets = Some(inputs.arguments.len());
            inputs.arguments.push(Argument::offsets(format!("{name}_offsets")));
        }
        for argument in &mut inputs.arguments[offsets.unwrap_or(first)..] {
            if options.slices.contains(&position) {
                *argument = Argument::new(argument.field.clone(), ArgumentKind::Slice);
            }
            if options.per_row.contains(&position) {
                argument.axes = Axes::Rows;
            }
            if options.per_column.contains(&position) {
                argument.axes = Axes::Columns;
            }
            if param.updated {
                argument.access = Access::Update;
            }
        }
        if param.updated {
            inputs.updated.extend(first..inputs.arguments.len());
        }
        validate_fields(&inputs.arguments, param.span)?;
        let group = options.wrt.iter().position(|&listed| listed == position);
        if let Some(group) = group {
            for field in (first..inputs.arguments.len()).filter(|&field| inputs.arguments[field].field.ty.is_float()) {
                self.graph.active_arguments.push(field as u32);
                inputs.differentiated.push((group, field));
            }
        }
        Ok(Declared { layout, offsets, is_padded, group })
    }

    /// The value of a parameter, in terms of its arguments.
    fn parameter_value(&mut self, declared: &Declared, ty: &Type, inputs: &mut Inputs) -> Flow {
        let mut outcome = Ok(());
        let value = declared.layout.build(0, &mut |leaf, element| match leaf {
            Layout::Table(name, entry) => self.table(name, entry, declared).unwrap_or_else(|stop| {
                outcome = Err(stop);
                Value::unit()
            }),
            Layout::Field(field, ty) => {
                let id = self.graph.add(Op::Input { argument: *field as u32, element: element as u32 }, *ty, &[]);
                let label = inputs.arguments[*field].field.label(element);
                self.graph.suggest_name(id, || label.as_str().into());
                if let Some(group) = declared.group.filter(|_| ty.is_float()) {
                    self.graph.set_active(id, true);
                    inputs.variables.push(Variable { label, id, group });
                }
                Value::Scalar(id)
            }
            _ => Value::unit(),
        });
        outcome?;
        let value = self.with_arrays(&value, ty)?;
        self.spend(0)?;
        Ok(value)
    }

    /// A table whose entries have this layout. It is a ragged slice if its parameter has offsets.
    fn table(&mut self, name: &str, entry: &Layout, declared: &Declared) -> Flow {
        let mut fields = entry.owners();
        fields.sort_unstable();
        fields.dedup();
        let length = |&field: &usize| self.graph.add(Op::Len(field as u32), Scalar::Usize, &[]);
        let lengths: Vec<Id> = fields.iter().map(length).collect();
        for pair in lengths.windows(2) {
            let equal = self.graph.compare(Compare::Eq, pair[0], pair[1]);
            self.require(equal, |_| format!("the fields of the table `{name}` differ in length"))?;
        }
        let zero = self.graph.constant(0usize);
        let len = lengths.first().copied().unwrap_or(zero);
        let mut table = Table { name: name.to_owned(), start: None, len, entry: entry.clone() };
        if let Some(offsets) = declared.offsets {
            let [start, end] = [0, 1]
                .map(|element| self.graph.add(Op::Input { argument: offsets as u32, element }, Scalar::Usize, &[]));
            let rises = self.graph.compare(Compare::Le, start, end);
            self.require(rises, |_| format!("the offsets of `{name}` decrease"))?;
            let reached = if declared.is_padded { self.graph.binary(Binary::Sub, end, start) } else { end };
            let fits = self.graph.compare(Compare::Le, reached, len);
            self.require(fits, |_| format!("an offset is past the end of `{name}`"))?;
            // A refused row still runs beside others, so its slice is made empty.
            let is_valid = self.graph.and(rises, fits);
            let count = self.graph.binary(Binary::Sub, end, start);
            table.len = self.graph.select(is_valid, count, zero);
            table.start = (!declared.is_padded).then_some(start);
        }
        Ok(Value::Table(Rc::new(table)))
    }
}

/// The type in which a program with `taylor` takes its vector or a uniform. A loop can index a table, so the vector is
/// one even if it is declared as an array, and so is any long array in a uniform.
fn with_tables(ty: &Type, is_vector: bool) -> Type {
    match ty {
        Type::Array(entry, _) if is_vector || Threshold::USUAL.long_layout(ty).is_some() => Type::Slice(entry.clone()),
        Type::Tuple(types) => Type::Tuple(types.iter().map(|ty| with_tables(ty, false)).collect()),
        Type::Struct(declared) => {
            let fields = declared.fields.iter().map(|(name, ty)| (name.clone(), with_tables(ty, false))).collect();
            Type::Struct(Rc::new(Struct { fields, ..Struct::clone(declared) }))
        }
        _ => ty.clone(),
    }
}

pub fn results(function: &Function, options: &Options, value: &Value) -> Result<Vec<(Field, Vec<Id>)>, Diagnostic> {
    let numbered = |(name, _): &(String, Type)| name == "0" || name.is_empty();
    let named = function.result.fields().is_some_and(|fields| !fields.iter().any(numbered));
    let mut fields = Vec::new();
    let layout = Layout::new(&function.result, blank(if named { "" } else { "value" }), ArgumentKind::Row, &mut fields);
    validate_fields(&fields, function.span)?;
    let clash = fields.iter().map(|result| &*result.field.name).find(|name| RESERVED_RESULTS.contains(name));
    if let Some(name) = clash.filter(|_| options.depth() > 0) {
        let error =
            Diagnostic::new(function.span, format!("a result that is differentiated cannot have a field `{name}`"));
        return Err(error.help(format!("rename it: the derivatives are named {}", RESERVED_RESULTS.join(", "))));
    }
    let mut results: Vec<(Field, Vec<Id>)> = fields.into_iter().map(|result| (result.field, Vec::new())).collect();
    for (field, id) in layout.owners().into_iter().zip(value.leaves()) {
        results[field].1.push(id);
    }
    Ok(results)
}

pub fn blank(name: &str) -> Field {
    Field { name: name.to_owned(), ty: Scalar::F64, dims: Vec::new() }
}

pub fn validate_fields(fields: &[Argument], span: Span) -> Result<(), Diagnostic> {
    if fields.len() > limits::OPERANDS {
        let title = format!("this is past the limit of {} arguments or results, counting each field", limits::OPERANDS);
        return Err(Diagnostic::new(span, title).help("an array counts as one, whatever its length"));
    }
    for (position, Argument { field, .. }) in fields.iter().enumerate() {
        let name = &field.name;
        if field.count() == 0 {
            return Err(Diagnostic::new(span, format!("`{name}` is an empty array")).help("leave it out"));
        }
        if fields[..position].iter().any(|earlier| earlier.field.name == *name) {
            let error = Diagnostic::new(span, format!("two fields of the generated struct would be named `{name}`"));
            return Err(error.help("rename one: field `a` of `p` becomes `p_a`"));
        }
    }
    Ok(())
}

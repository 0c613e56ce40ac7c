//! One message that asks for a function's value: reading its input, and timing the runs.

use std::time::{Duration, Instant};

use rowjet_runtime::ndarray::{Array2, ShapeBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Request<'m> {
    pub function: &'m str,
    input: &'m Value,
    times: Vec<Duration>,
}

impl<'m> Request<'m> {
    pub fn new(message: &'m Value) -> Self {
        let function = message["function"].as_str().unwrap_or_default();
        Request { function, input: &message["input"], times: Vec::new() }
    }

    /// The part of the input at a JSON pointer, such as `/data/points`.
    pub fn get<T: DeserializeOwned>(&self, pointer: &str) -> Result<T> {
        let part = self.input.pointer(pointer).ok_or(format!("the input has no `{pointer}`"))?;
        Ok(T::deserialize(part).map_err(|error| format!("`{pointer}`: {error}"))?)
    }

    /// A list of lists, one after another.
    pub fn flat(&self, pointer: &str) -> Result<Vec<f64>> {
        Ok(self.get::<Vec<Vec<f64>>>(pointer)?.concat())
    }

    /// A list of equally long lists, stored by columns, which is what a batch of rows is read fastest from.
    pub fn matrix<T: DeserializeOwned + Copy>(&self, pointer: &str) -> Result<Array2<T>> {
        let rows: Vec<Vec<T>> = self.get(pointer)?;
        let width = rows.first().map_or(0, Vec::len);
        if rows.iter().any(|row| row.len() != width) {
            return Err(format!("the lists of `{pointer}` differ in length").into());
        }
        Ok(Array2::from_shape_fn((rows.len(), width).f(), |(row, column)| rows[row][column]))
    }

    /// Times as many runs as the input asks for, and gives the result of the last.
    pub fn time<T>(&mut self, mut run: impl FnMut() -> Result<T>) -> Result<T> {
        let least_runs = self.get("/min_runs").unwrap_or(1);
        let least_seconds = self.get("/min_seconds").unwrap_or(0.0);
        let mut total = Duration::ZERO;
        loop {
            let start = Instant::now();
            let result = run()?;
            let time = start.elapsed();
            self.times.push(time);
            total += time;
            if self.times.len() >= least_runs && total.as_secs_f64() >= least_seconds {
                return Ok(result);
            }
        }
    }

    pub fn timings(&self) -> Value {
        self.times.iter().map(|time| json!({ "name": "evaluate", "nanoseconds": time.as_nanos() as u64 })).collect()
    }

    /// The error for a function that the eval does not have.
    pub fn unknown_function(&self) -> Result<Value> {
        Err(format!("there is no function named `{}`", self.function).into())
    }
}

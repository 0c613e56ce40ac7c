//! Fits a logistic regression whose rows are spread over MPI ranks, to the bits of one process.
//!
//! `mpiexec -n 3 fit-over-mpi` runs it, and `fit-over-mpi --alone` fits one model over all the rows.

use std::error::Error;
use std::ops::Range;

use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use rowjet_fit::{Objective, Solution, Solver};
use rowjet_runtime::model::{Edge, Order2};
use rowjet_runtime::{Binding, Device, Model, Part};

rowjet_runtime::include_programs!();

const ROWS: u64 = 100_003;

fn main() -> Result<(), Box<dyn Error>> {
    if std::env::args().any(|argument| argument == "--alone") {
        report(&Solver::new().solve(&Device::from_env()?, &model(0..ROWS)?)?);
        return Ok(());
    }
    // rowjet has threads of its own, and only this one calls MPI.
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).ok_or("MPI has been started")?;
    let world = universe.world();
    match fit(&world) {
        Ok(solution) if world.rank() == 0 => report(&solution),
        Ok(_) => {}
        Err(error) => {
            // The other ranks would wait for this one for ever.
            eprintln!("error: rank {}: {error}", world.rank());
            world.abort(1);
        }
    }
    Ok(())
}

/// Every rank gets the same sums, so each takes the same steps.
fn fit(world: &SimpleCommunicator) -> Result<Solution, Box<dyn Error>> {
    let first_row = |rank: i32| ROWS * rank as u64 / world.size() as u64;
    let rows = first_row(world.rank())..first_row(world.rank() + 1);
    let model = model(rows.clone())?;

    // Once, each rank sends the few rows that complete a leaf of an earlier one.
    let edges = exchange(world, &model.edge(rows.start)?.to_bytes());
    let edges = edges.iter().map(|bytes| Edge::from_bytes(bytes)).collect::<Result<Vec<_>, _>>()?;
    let share = model.share(rows.start, ROWS, &edges)?;

    // In each pass, it sends only sums.
    let objective = Objective::function(share.coefficients(), |device, at| {
        let parts = exchange(world, &share.order2(device, &at)?.to_bytes());
        let mut joined = Part::from_bytes(&parts[0])?;
        for bytes in &parts[1..] {
            joined.join(Part::from_bytes(bytes)?)?;
        }
        let sums: Order2 = joined.finish(ROWS)?.sums()?;
        Ok((sums.value, sums.gradient, sums.hessian))
    });
    Ok(Solver::new().solve(&Device::from_env()?, objective)?)
}

/// Sends some bytes to every rank, and gives those of each.
fn exchange(world: &SimpleCommunicator, own: &[u8]) -> Vec<Vec<u8>> {
    let mut lengths = vec![0; world.size() as usize];
    world.all_gather_into(&(own.len() as i32), &mut lengths[..]);
    let starts: Vec<i32> = lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect();
    let mut all = vec![0_u8; lengths.iter().sum::<i32>() as usize];
    world.all_gather_varcount_into(own, &mut PartitionMut::new(&mut all[..], &lengths[..], &starts[..]));
    starts.iter().zip(&lengths).map(|(&start, &length)| all[start as usize..][..length as usize].to_vec()).collect()
}

/// Some rows of made-up data, in place of a rank's own file.
fn model(rows: Range<u64>) -> Result<Model<'static>, rowjet_runtime::Error> {
    let uniform = |row: u64, step: f64| (row as f64 * step.sqrt()).fract();
    let x: Vec<[f64; 3]> = rows.clone().map(|row| [1.0, uniform(row, 2.0), uniform(row, 3.0)]).collect();
    let outcome: Vec<bool> = rows.zip(&x).map(|(row, x)| uniform(row, 5.0) < 0.3 + 0.5 * x[1] - 0.2 * x[2]).collect();
    logistic::Bindings { eta: Binding::linear(x, 0), outcome }.model()
}

fn report(solution: &Solution) {
    println!("converged: {}", solution.converged());
    println!("log-likelihood: {:?}", solution.log_likelihood);
    println!("coefficients: {:?}", solution.coefficients.to_vec());
}
